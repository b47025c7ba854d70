# `make gpu-bench` runs this script. It times a device beside the host, and a resident kernel
# beside the device's own copy.
Code.require_file("race.exs", __DIR__)
alias Pelemay.Array

backend = String.to_atom(System.get_env("PELEMAY_TEST_DEVICE", "opencl"))

device =
  Enum.find(Pelemay.devices(), &(&1.backend == backend)) || raise "there is no #{backend} device"

code =
  quote do
    def scale(array, k, target), do: array |> Enum.map(&(&1 * k + 1.0)) |> Enum.into(target)
    def residues(range), do: range |> Enum.map(&rem(&1 * 31 + 7, 65_521)) |> Enum.sum()

    def fractal(side) do
      for y <- 1..side, x <- 1..side, into: <<>> do
        <<escape(0.0, 0.0, 3 * x / side - 2, 2.4 * y / side - 1.2, 0)>>
      end
    end

    defp escape(re, im, _, _, n) when n == 250 or re * re + im * im > 4, do: n
    defp escape(re, im, x, y, n), do: escape(re * re - im * im + x, 2 * re * im + y, x, y, n + 1)
  end

# Without the LLVM back end, the host runs plain Elixir.
host = if File.exists?(Pelemay.Nif.library("pelemay_cpu.so")), do: :cpu, else: :beam

for {module, own} <- [{Devices.Host, host}, {Devices.Device, backend}] do
  in_a_block =
    quote do
      require Pelemay
      Pelemay.defpelemay([backend: unquote(own)], do: unquote(code))
    end

  Module.create(module, in_a_block, __ENV__)
end

device_calls = fn ->
  Enum.sum(for site <- Pelemay.stats(Devices.Device), do: site.device_calls)
end

floats = &Array.from_binary(:binary.copy(<<1.5::native-float-64>>, &1), :f64)

Race.heading("#{device.name}. Milliseconds a call, transfers included.", [
  "#{host}",
  "#{backend}",
  "ratio"
])

for {name, args} <- [
      scale: [floats.(4_000_000), 0.5, Array.new(:f64)],
      residues: [1..10_000_000],
      fractal: [400]
    ] do
  modules = [Devices.Host, Devices.Device]
  Enum.each(modules, &Race.warm(&1, name, args))
  before = device_calls.()

  [on_host, on_device] =
    times = Race.run(Enum.map(modules, &Function.capture(&1, name, length(args))), args, 5)

  if device_calls.() == before, do: raise("#{name} did not run on the device")
  Race.row(name, Enum.map(times, &(&1 / 1.0e6)), [on_host / on_device])
end

count = if device.type == :gpu, do: min(2 ** 28, div(device.memory, 128)), else: 2 ** 23
resident = Array.to_device(floats.(count), backend)
target = Array.to_device(Array.new(:f64), backend)
kernel = fn -> Array.size(Devices.Device.scale(resident, 0.5, target)) == count end
copy = fn -> Pelemay.Nif.copy_on_device(resident.data) == {:ok, true} end

Race.heading("#{count} resident floats. GB/s, read and written.", ["copy", "kernel", "ratio"])
[copying, computing] = times = Race.run([copy, kernel], [])
Race.row("scale", Enum.map(times, &(16 * count / &1)), [copying / computing])
