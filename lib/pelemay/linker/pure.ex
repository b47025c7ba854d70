defmodule Pelemay.Linker.Pure do
  @moduledoc false
  # This module lists the standard functions that have no side effect, unless an argument is a
  # function or a struct. One that cannot be compiled becomes an upcall. A hand-back runs it again,
  # which is why no other function may.

  @modules [Atom, Base, Float, Integer, Keyword, List, Map, MapSet, Regex, String, String.Chars] ++
             [Tuple, :array, :binary, :gb_sets, :gb_trees, :lists, :maps, :math, :orddict] ++
             [:ordsets, :queue, :re, :sets, :string, :unicode]

  @bifs ~w(-- append_element atom_to_binary atom_to_list binary_part binary_to_float
           binary_to_integer binary_to_list bitstring_to_list crc32 adler32 delete_element
           external_size float_to_binary float_to_list insert_element integer_to_binary
           integer_to_list iolist_size iolist_to_binary list_to_bitstring list_to_float
           list_to_integer make_tuple md5 phash2 split_binary)a

  @spec function?(mfa()) :: boolean()
  def function?({:erlang, name, _}), do: name in @bifs
  def function?({:crypto, name, _}), do: name == :hash
  # Its sorter may be a module, whose `compare/2` it would call.
  def function?({List, :keysort, 3}), do: false
  def function?({module, name, _}), do: module in @modules and name != :to_atom

  @doc """
  `argument?` is false for a value through which such a function could run the user's code. A
  falling range may print a deprecation.
  """
  @spec argument?(term()) :: boolean()
  def argument?(%module{}) when module in [MapSet, Regex], do: true
  def argument?(%Range{step: step}), do: step > 0
  def argument?(value), do: not is_function(value) and not is_struct(value)
end
