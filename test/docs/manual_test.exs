defmodule Pelemay.Docs.ManualTest do
  use ExUnit.Case

  import ExUnit.CaptureIO
  import Pelemay.Test.Twins

  defp code_in(file),
    do: for([_, code] <- Regex.scan(~r/```elixir\n(.*?)```/s, File.read!(file)), do: code)

  defp rows do
    [_, table] =
      Regex.run(
        ~r/\| Kind \| Supported \| Example \|\n.*?\n(.*?)\n\n/s,
        File.read!("docs/what-compiles.md")
      )

    for row <- String.split(table, "\n") do
      [_, _kind, supported, example, _] =
        row |> String.split(~r/(?<!\\)\|/) |> Enum.map(&String.replace(&1, "\\|", "|"))

      {supported, example |> String.trim() |> String.trim("`")}
    end
  end

  test "each example in the table of what compiles runs natively" do
    assert length(rows()) > 15

    functions =
      for {{_, code}, number} <- Enum.with_index(rows()),
          do: "def row#{number}(xs), do: (#{code})\n"

    code =
      Code.string_to_quoted!(
        "#{functions}\ndefp fact(n), do: if(n < 2, do: 1, else: n * fact(n - 1))"
      )

    twins = compile(code, backend: :cpu, strict: true)

    for number <- 0..(length(rows()) - 1),
        do: assert_native(twins, :"row#{number}", [[3, 1, 4, 1, 5, 9]])
  end

  test "the table names just those functions of Enum and Stream that the compiler has" do
    {:ok, library} = Pelemay.Nif.library_names()

    for module <- ["Enum", "Stream"] do
      own =
        for name <- library,
            [_, function] <- [Regex.run(~r/^#{module}\.(.*)\//, name)],
            do: function

      listed =
        for {supported, _} <- rows(),
            [_, names] <- [Regex.run(~r/^ (?:`\w+`, )?`#{module}`(?:, `\w+`)?: (.*)/, supported)],
            [_, name] <- Regex.scan(~r/`([\w?]+)`/, names),
            do: name

      assert Enum.sort(listed) == Enum.sort(Enum.uniq(own))
    end
  end

  test "the README's example and the tour's cells run" do
    assert capture_io(fn -> Code.eval_string(hd(code_in("README.md"))) end) =~ "runs natively"
    ["Mix.install" <> _ | cells] = code_in("docs/tour.livemd")
    output = capture_io(fn -> Code.eval_string(Enum.join(cells, "\n")) end)
    assert output =~ "The two answers are the same" and not (output =~ "DIFFER")
  end

  @tag :tmp_dir
  test "the walkthrough shows the IR that its example really has", %{tmp_dir: folder} do
    System.put_env("PELEMAY_DUMP_DIR", folder)
    on_exit(fn -> System.delete_env("PELEMAY_DUMP_DIR") end)
    assert {2.5, _} = Code.eval_string(hd(code_in("docs/walkthrough.md")))
    dump = File.read!(hd(Path.wildcard("#{folder}/*.l2n.txt")))
    assert [_, _, _] = steps = Regex.scan(~r/```ir\n(.*?)```/s, File.read!("docs/walkthrough.md"))
    for [_, ir] <- steps, do: assert(dump =~ ir)
  end

  test "the architecture page lists every pass that can be turned off" do
    {:ok, %{passes: [_ | _] = passes}} = Pelemay.Jit.Cpu.start()
    for pass <- passes, do: assert(File.read!("docs/architecture.md") =~ "\n| `#{pass}` |")
  end

  test "every link in the manual leads to a page" do
    for page <- [
          "README.md",
          "CONTRIBUTING.md",
          "CHANGELOG.md" | Path.wildcard("docs/*.{md,livemd}")
        ],
        [_, target] <- Regex.scan(~r/\]\((?!https?:)([^)#]+)/, File.read!(page)) do
      assert File.exists?(Path.join(Path.dirname(page), target)), "#{page} links to #{target}"
    end
  end
end
