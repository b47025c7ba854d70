defmodule Pelemay.TableTest do
  use ExUnit.Case, async: true

  @moduletag :tmp_dir

  test "a row may span several lines, and comments are skipped", %{tmp_dir: folder} do
    text = """
    // ROW(in, a, "comment")
    ROW(First, 12, "a, b) // c")  // ROW(1)
    ROW(Second, 3 << 4,
        "two "
        "parts")
    OTHER("")
    """

    assert {rows, [file]} = read(folder, text)
    assert rows == [["First", 12, "a, b) // c"], ["Second", 48, "two parts"], [""]]
    assert file == Path.join(folder, "table.def")
  end

  test "a row that C++ would read differently raises", %{tmp_dir: folder} do
    for text <- ["ROW(1 + 2)", "ROW(a", ~S[ROW("a\n")], "#define A 1", "ROW(0x10)"] do
      assert_raise ArgumentError, fn -> read(folder, text) end
    end
  end

  defp read(folder, text) do
    file = Path.join(folder, "table.def")
    File.write!(file, text)

    {:module, _, _, result} =
      Module.create(
        Module.concat(__MODULE__, "Reader#{System.unique_integer([:positive])}"),
        quote(do: {Pelemay.Table.read!(__MODULE__, unquote(file)), @external_resource}),
        __ENV__
      )

    result
  end
end
