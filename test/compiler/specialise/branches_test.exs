defmodule Pelemay.Compiler.Specialise.BranchesTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  @integers Enum.to_list(-20..120)

  test "a branch that is not taken cannot raise" do
    twins =
      twins do
        def share(list), do: Enum.map(list, &if(&1 == 0, do: 0, else: div(5040, &1)))
        def divides(list), do: Enum.map(list, &(&1 != 0 and rem(5040, &1) == 0))
        def logarithm(list), do: Enum.map(list, &if(&1 > 0, do: :math.log(&1), else: nil))
        def rarely(list, by), do: Enum.map(list, &if(&1 > 500, do: div(1, by), else: &1))

        def checked(list),
          do: Enum.map(list, &if(&1 > 500, do: raise("#{&1} is large"), else: &1))
      end

    for function <- [:share, :divides, :logarithm, :checked],
        do: assert_native(twins, function, [@integers])

    for by <- [0, nil], do: assert_native(twins, :rarely, [@integers, by])
    assert_handed_back(twins, :rarely, [@integers ++ [501], 0])
    assert_handed_back(twins, :checked, [@integers ++ [501, 502]])
  end

  test "a guard fails where a body would raise" do
    twins =
      twins do
        def graded(list, k) do
          Enum.map(list, fn
            ^k -> 0
            -3 -> 1
            x when div(100, x) > 3 or x == 0 -> 2
            x when div(100, x) > 1 when x == 0 -> 3
            x when is_float(x) and x * x > 10 -> 4
            _ -> 5
          end)
        end
      end

    assert_native(twins, :graded, [@integers ++ [1.0e200, 4.0, 7.0, :atom, true], 7])
  end

  test "no matching clause raises Elixir's error" do
    twins =
      twins do
        def head(list), do: Enum.map(list, fn x when x > 0 -> x end)

        def by_case(list),
          do:
            Enum.map(
              list,
              &case(rem(&1, 2),
                do:
                  (
                    0 -> 1
                    1 -> 2
                  )
              )
            )

        def by_cond(list), do: Enum.map(list, &cond(do: (&1 > 0 -> 1)))
        def by_match(list), do: Enum.map(list, fn x -> 1 = min(x, 1) end)
        def twice(list), do: Enum.map(list, &(fn x, x -> x end).(&1, abs(&1)))
      end

    for function <- [:head, :by_case, :by_cond, :by_match, :twice] do
      assert_native(twins, function, [[1, 2, 3]])
      assert_handed_back(twins, function, [[1, -3, -5]])
    end
  end

  test "the first stage's error comes first, though a later stage fails on an earlier element" do
    twins =
      twins do
        def run(list), do: list |> Enum.map(fn x when x < 3 -> x end) |> Enum.map(&div(1, &1))
      end

    assert_handed_back(twins, :run, [[0, 1, 5]])
  end

  test "booleans, nil and other atoms" do
    twins =
      twins do
        def truthy(list), do: Enum.map(list, &if(&1, do: :yes, else: :no))
        def default(list), do: Enum.map(list, &(&1 || 9))
        def strict(list), do: Enum.map(list, &(not &1 or 5))
        def large(list), do: Enum.map(list, &(&1 > 10))
        def by_mode(list, mode), do: Enum.map(list, &if(mode == :double, do: &1 * 2, else: mode))
      end

    for function <- [:truthy, :default, :large] do
      assert_native(twins, function, [[0, 1.5, 11, nil, false, true, :other]])
    end

    assert_native(twins, :strict, [[true, false]])
    assert_handed_back(twins, :strict, [[true, nil]])
    for mode <- [:double, :unheard_of], do: assert_native(twins, :by_mode, [@integers, mode])
    assert_native(twins, :default, [for(i <- 1..40, do: :"atom_#{i}")])
  end

  test "`in` with literals, variables and ranges" do
    twins =
      twins do
        def literal(list), do: Enum.map(list, &(&1 in [1, 2.0, nil] or &1 in 50..90//7))
        def variable(list, set), do: Enum.map(list, &(&1 in set))
        def between(list, low, high), do: Enum.map(list, &(&1 in low..high))
        def stepped(list, low, high, step), do: Enum.map(list, &(&1 in low..high//step))
        def erlang(list, set), do: Enum.map(list, &:lists.member(&1, set))
      end

    list = @integers ++ [1.0, 2.0, 57.0, nil, :a]
    assert_native(twins, :literal, [list])

    for set <- [[], [3, 2.0, :a], 3..30//3, 30..3//-4, 3..1//1],
        do: assert_native(twins, :variable, [list, set])

    assert_native(twins, :variable, [list ++ ["a"], ["a" | Enum.to_list(1..257)]])

    for set <- [MapSet.new([1]), [1 | 2], 7],
        do: assert_handed_back(twins, :variable, [list, set])

    assert_native(twins, :between, [list, -3, 9])
    assert_handed_back(twins, :between, [list, 1, 9.0])

    for {low, high, step} <- [{1, 99, 7}, {99, -9, -4}, {5, 1, 1}],
        do: assert_native(twins, :stepped, [list, low, high, step])

    assert_handed_back(twins, :stepped, [list, 1, 5, 0])

    assert_native(twins, :erlang, [list, [1, 2]])
    assert_handed_back(twins, :erlang, [list, 1..2])
  end

  test "variables are shadowed and rebound as their scopes say" do
    twins =
      twins do
        def run(list, k) do
          list
          |> Enum.map(fn x ->
            x = x + 1

            y =
              if x > 4,
                do:
                  (
                    k = x * k
                    k + 1
                  ),
                else: 0

            then(x + y + k, &(&1 * 2))
          end)
          |> Enum.map(fn k -> k - 1 end)
        end
      end

    for k <- [3, 2.5], do: assert_native(twins, :run, [@integers, k])
  end
end
