defmodule Pelemay.Frontend.Serialise.Wire do
  @moduledoc false
  # This module writes the bytes of a serialised site, and collects the tables that go with them.
  # `c_src/compiler/ast/forms.def` describes the forms.

  alias Pelemay.Table

  @tags for {[form | _], tag} <-
              Enum.with_index(Table.read!(__MODULE__, "compiler/ast/forms.def")),
            into: %{},
            do: {String.to_atom(Macro.underscore(form)), tag}

  @known_atoms for [_enumerator, atom] <- Table.read!(__MODULE__, "compiler/ir/known_atoms.def"),
                   do: String.to_atom(atom)

  @typedoc """
  `scope` tells the variables of different clauses apart, `bound` holds the versions of those that
  the site binds itself, and `fresh` those of the pattern in hand. `module` is set in the code of
  another module, whose lines are left out.
  """
  @type t :: %__MODULE__{
          line: non_neg_integer(),
          scope: String.t(),
          bound: MapSet.t(integer()),
          fresh: MapSet.t(integer()),
          inputs: [{key :: term(), Macro.t()}],
          atoms: [atom()],
          called: [{atom(), arity()}],
          remote: Pelemay.Site.remote(),
          module: module() | nil,
          known: %{integer() => Macro.t()}
        }

  @typedoc """
  A part encodes one node. Children are given as parts, so that they are encoded in their order.
  """
  @type part :: (t() -> {iodata(), t()})

  defstruct line: 0,
            scope: "",
            bound: MapSet.new(),
            fresh: MapSet.new(),
            inputs: [],
            atoms: @known_atoms,
            called: [],
            remote: %{},
            module: nil,
            known: %{}

  @spec branch(atom(), binary(), [part()], t()) :: {iodata(), t()}
  def branch(form, text, children, %__MODULE__{line: line} = wire) do
    {bytes, wire} = Enum.map_reduce(children, wire, fn child, wire -> child.(wire) end)
    head = <<Map.fetch!(@tags, form), line::32, byte_size(text)::32>>
    {[head, text, <<length(children)::32>> | bytes], wire}
  end

  @doc "`add_child` gives a serialised node one more child."
  @spec add_child(binary(), iodata()) :: binary()
  def add_child(
        <<tag, line::32, size::32, text::binary-size(size), count::32, rest::binary>>,
        child
      ),
      do: IO.iodata_to_binary([<<tag, line::32, size::32>>, text, <<count + 1::32>>, rest, child])

  @spec leaf(atom(), binary(), t()) :: {iodata(), t()}
  def leaf(form, text, wire), do: branch(form, text, [], wire)

  @spec atom(atom(), t()) :: {iodata(), t()}
  def atom(atom, %__MODULE__{atoms: atoms} = wire) do
    case Enum.find_index(atoms, &(&1 == atom)) do
      nil -> leaf(:atom, "#{length(atoms)}", %{wire | atoms: atoms ++ [atom]})
      index -> leaf(:atom, "#{index}", wire)
    end
  end

  @doc """
  `input` encodes a value that the call passes in. Values with the same `key` are passed once.
  """
  @spec input(term(), Macro.t(), t()) :: {iodata(), t()}
  def input(key, code, %__MODULE__{inputs: inputs} = wire) do
    case Enum.find_index(inputs, &(elem(&1, 0) === key)) do
      nil -> leaf(:input, "#{length(inputs)}", %{wire | inputs: inputs ++ [{key, code}]})
      index -> leaf(:input, "#{index}", wire)
    end
  end

  @spec variable(integer(), t()) :: {iodata(), t()}
  def variable(version, wire), do: leaf(:variable, "#{wire.scope}#{version}", wire)

  @spec at_line(keyword(), t(), part()) :: {iodata(), t()}
  def at_line(_meta, %__MODULE__{module: module} = wire, part) when module != nil, do: part.(wire)

  def at_line(meta, %__MODULE__{line: outer} = wire, part) do
    {bytes, wire} = part.(%{wire | line: Keyword.get(meta, :line, outer)})
    {bytes, %{wire | line: outer}}
  end

  @doc "`refuse` ends the encoding, as `Pelemay.Frontend.Serialise.Expression.encode/3` expects."
  @spec refuse(String.t(), t()) :: no_return()
  def refuse(what, wire) do
    way_out = "Move that part before the pipeline, or to a stage of its own, to compile the rest."
    throw({:refused, %{line: wire.line, reason: "it uses #{what}", way_out: way_out}})
  end
end
