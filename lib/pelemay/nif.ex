defmodule Pelemay.Nif do
  @moduledoc false
  # These are the functions of the NIF, which `c_src/nif/nif.cpp` lists. This module loads even if
  # the library does not: then `start/1` and `check/1` return an error, and calls are handed back.

  alias Pelemay.Jit.Registry
  alias Pelemay.Site

  @on_load :load
  @failure {__MODULE__, :failure}

  @type handle :: reference()
  @typedoc "With no compiler, the name is empty. `levels` are as `Pelemay.Jit.Prebuilt` needs them."
  @type target :: %{
          name: String.t(),
          vector_bits: non_neg_integer(),
          vector_maths: boolean(),
          compiler: String.t(),
          why_no_compiler: String.t(),
          levels: [String.t()],
          passes: [String.t()],
          inline_terms: boolean(),
          kernels_in_memory: non_neg_integer()
        }
  @type outcome(value) :: {:ok, value} | {:refused, Site.refusal()} | {:error, String.t()}

  @type kernel :: %{
          source: :list | :range | :terms | :seen_terms,
          for_many_threads: boolean(),
          elements: String.t(),
          captures: [String.t()],
          integers: String.t(),
          results: String.t(),
          state: atom(),
          lanes: non_neg_integer(),
          microseconds: non_neg_integer(),
          fault: String.t()
        }

  @typedoc "The texts are empty where there is nothing to say."
  @type device :: %{
          info: map() | nil,
          refusal: String.t(),
          why_left: String.t(),
          kernels: [
            %{
              inputs: String.t(),
              state: atom(),
              microseconds: non_neg_integer(),
              fault: String.t()
            }
          ]
        }

  @type description :: %{
          native_calls: non_neg_integer(),
          parallel_calls: non_neg_integer(),
          vector_calls: non_neg_integer(),
          device_calls: non_neg_integer(),
          blas_calls: non_neg_integer(),
          prebuilt: non_neg_integer(),
          device: device() | nil,
          threads: pos_integer(),
          winners: [
            {:beam | :one_thread | :many_threads | :device, nanoseconds :: non_neg_integer()}
          ],
          handed_back: non_neg_integer(),
          profile_misses: non_neg_integer(),
          last_bailout: atom(),
          last_bailout_line: non_neg_integer(),
          backing_off: boolean(),
          inline_terms: boolean(),
          kernels: [kernel()]
        }

  @typedoc "All but `threads` are nanoseconds. `work` is what the BEAM would have taken, as counted."
  @type timing :: %{(:reading | :kernel | :building | :work | :threads) => non_neg_integer()}

  @doc """
  Returns the path of a file that `mix compile` made. A build for another machine has that machine's
  files in `priv`, and the host's beside it, where no release takes them.
  """
  @spec library(String.t()) :: String.t()
  def library(name) do
    host = Application.app_dir(:pelemay, "host")

    Path.join([
      if(File.dir?(host), do: host, else: Application.app_dir(:pelemay, "priv/native")),
      platform(),
      name
    ])
  end

  @doc "Returns the name of a platform's folder, as `mix/native_build.exs` makes it."
  @spec platform(String.t()) :: String.t()
  def platform(triple \\ to_string(:erlang.system_info(:system_architecture))),
    do: "#{hd(String.split(triple, "-"))}-otp-#{System.otp_release()}"

  @doc "Loads the CPU back end, once for the life of the VM."
  @spec start(map()) :: outcome(target())
  def start(_settings), do: missing()

  @doc "Tells whether the code can be compiled and, if so, how to judge when that pays."
  @spec check(Site.code()) :: outcome(Site.growth())
  def check(_code), do: missing()

  @doc "Makes a site, and starts on its likely kernels."
  @spec open_site(Site.code(), map()) :: outcome(handle())
  def open_site(_code, _settings), do: missing()

  @doc """
  Sends `message` to the caller once those of the site's kernels that calls have asked for, or all
  of them, are finished. If they are already, it sends nothing and returns `:ready`.
  """
  @spec notify(handle(), :wanted | :all, term()) :: outcome(:later | :ready)
  def notify(_handle, _which, _message), do: missing()

  @doc "Is like `notify/3`, but sends `message` when a suspended call needs its caller again."
  @spec wake(reference(), term()) :: outcome(:later | :ready)
  def wake(_awaited, _message), do: missing()

  @doc "Passes a new message to `notify/3` or `wake/2`, and waits for it if it is to come."
  @spec sleep((reference() -> outcome(:later | :ready))) :: :ok
  def sleep(subscribe) do
    message = make_ref()

    case subscribe.(message) do
      {:ok, :later} -> receive(do: (^message -> :ok))
      _ -> :ok
    end
  end

  @doc "Compiles a site's likely kernels to objects, for the machine that `order` names."
  @spec build_ahead(Site.code(), map()) ::
          outcome(%{list: String.t(), objects: [{String.t(), binary()}], fault: String.t()})
  def build_ahead(_code, _order), do: missing()

  @doc "Returns a line of a saved profile for each of the site's kernels."
  @spec list_kernels(handle()) :: outcome([String.t()])
  def list_kernels(_handle), do: missing()

  @doc "Lists the functions that the compiler has definitions of, as \"Enum.map/2\"."
  @spec library_names() :: outcome([String.t()])
  def library_names, do: missing()

  @doc "Identifies this copy of the library. The copy that an upgrade loads takes no earlier handle."
  @spec identity() :: outcome(non_neg_integer())
  def identity, do: missing()

  @spec find_blas() :: outcome(boolean())
  def find_blas, do: missing()

  @doc "Ends the timing of a call, for its site's feedback. `waiting` is the run queues' length."
  @spec learn(handle(), tuple(), non_neg_integer()) :: outcome(true)
  def learn(_handle, _ticket, _waiting), do: missing()

  @doc "Turns the timing of calls for the profiler on or off, and returns the previous setting."
  @spec set_timing(boolean()) :: outcome(boolean())
  def set_timing(_on), do: missing()

  @spec describe(handle()) :: outcome(description())
  def describe(_handle), do: missing()

  @doc """
  Runs a call on a list or on `{first, last, step}`, and returns one of these:

    * `{:ok, result}`, `{:handed_back, reason}`, or `:hand_back` if it was not tried
    * `{:rest, one_of_those}`, from a site whose short calls keep failing or do not pay
    * `{:timed, one_of_those, ticket}`, for `learn/3`
    * `{:time_the_beam, one_of_those, ticket}`, for `learn/3` once the original code has run
    * `{:profiled, one_of_those, timing}`
    * `{:compiling, elements}`, with the size of input from which waiting is the faster way
    * `:odd`, for inputs that only the site's program can take
    * `{:upcall, request, suspended}`, to go on in `resume/2`
    * `{:device, :blocks | :program, ticket}`, for `run_on_device/3`
  """
  @spec run_blocks(handle() | nil, term(), [term()]) :: term()
  def run_blocks(_handle, _source, _captures), do: instead(:hand_back)

  @doc "Runs a call as a program, and returns any answer of `run_blocks/3` but `:odd`."
  @spec run_program(handle() | nil, [term()]) :: term()
  def run_program(_handle, _inputs), do: instead(:hand_back)

  @doc "Resumes a suspended call with the reply to its upcall, and returns its next answer."
  @spec resume(term(), term()) :: term()
  def resume(_suspended, _reply), do: instead(:hand_back)

  @doc "These two are for a call that a device has declined."
  @spec run_blocks_on_cpu(handle(), term(), [term()]) :: term()
  def run_blocks_on_cpu(_handle, _source, _captures), do: instead(:hand_back)

  @spec run_program_on_cpu(handle(), [term()]) :: term()
  def run_program_on_cpu(_handle, _inputs), do: instead(:hand_back)

  @doc """
  Runs a call on a device. With no ticket, it waits for its kernel. It returns one of these:

    * `{:ok, result}` or `{:profiled, ...}`
    * `{:collect, one_of_those}`, if the caller's garbage may hold much of the device's memory
    * `:declined`, `{:no_memory, why}` or `{:fault, why}`
    * `{:upcall, request, suspended}`, to go on in `resume/2`
    * `:hand_back`, for a handle of another library
  """
  @spec run_on_device(handle(), [term()], tuple() | nil) :: term()
  def run_on_device(_handle, _inputs, _ticket), do: instead(:hand_back)

  @doc "Opens the device of the settings' `:backend`. The error says what is missing."
  @spec open_device(map()) :: outcome(boolean())
  def open_device(_settings), do: missing()

  @spec list_devices(:cuda | :opencl) :: outcome([Pelemay.device()])
  def list_devices(_backend), do: missing()

  @doc "Copies a binary to a device. It returns an array's data, perhaps in `{:collect, data}`, or `:no_memory`."
  @spec upload(map(), binary()) :: outcome(term())
  def upload(_settings, _binary), do: missing()

  @spec download(tuple()) :: outcome(binary() | :no_memory)
  def download(_data), do: missing()

  @doc "Copies within the device and drops the copy, for the benchmark of its bandwidth."
  @spec copy_on_device(tuple()) :: outcome(true | :no_memory)
  def copy_on_device(_data), do: missing()

  defp missing, do: :persistent_term.get(@failure)

  # A call may bring an old handle after an upgrade to a library that did not load. The lookup, which
  # finds nothing, keeps Dialyzer from taking this answer for the NIF's only one.
  defp instead(answer), do: :persistent_term.get({__MODULE__, :nothing}, answer)

  @doc false
  @spec load() :: :ok
  def load do
    # At boot the registry's module may not be loaded yet, and then nothing is being upgraded.
    if Process.whereis(Registry), do: Registry.upgrading()

    with {:error, {_, text}} <- :erlang.load_nif(to_charlist(library("pelemay_nif")), 0) do
      :persistent_term.put(@failure, {:error, to_string(text)})
    end
  rescue
    # The application has no folder, as in an escript.
    error in ArgumentError -> :persistent_term.put(@failure, {:error, Exception.message(error)})
  end
end
