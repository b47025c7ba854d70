defmodule Pelemay.Site do
  @moduledoc false
  # A site is a pipeline or a recursion, as the front end leaves it in its module's
  # `__pelemay_sites__/0`.

  alias Pelemay.Table

  @most_threads Table.constant!(__MODULE__, "kMostThreads")
  @device_backends for [_enumerator, name] <-
                         Table.read!(__MODULE__, "backend/gpu/driver/apis.def"),
                       do: String.to_atom(name)

  @type backend :: :auto | :beam | :cpu | :opencl | :cuda

  @type threads :: :auto | pos_integer()

  @typedoc "The C++ compiler takes a site in this form."
  @type code :: %{
          expression: binary(),
          captures: non_neg_integer(),
          atoms: [atom()],
          remote: remote()
        }

  @typedoc "This maps the name of each function of another module in the code to that function."
  @type remote :: %{String.t() => {mfa(), :public | :private}}

  @typedoc "`reason` completes \"because ...\"."
  @type refusal :: %{
          required(:line) => non_neg_integer(),
          required(:reason) => String.t(),
          required(:way_out) => String.t(),
          optional(:missing) => String.t()
        }

  @typedoc """
  The keys name two persistent terms. The gate says whether to try the NIF, and the handle holds
  the site's resource.
  """
  @type keys :: {gate :: atom(), handle :: atom(), module()}

  @typedoc """
  This says how a site's work grows with input number `driver`. A `:blocks` site maps blocks of
  that input's elements, and pays from `least_elements` on. The others are programs: a `:linear`
  one iterates over that input, a `:nested` one also over what it holds, and the input does not
  tell the work of an `:unrelated` one.
  """
  @type growth :: %{
          class: :blocks | :linear | :nested | :unrelated,
          driver: non_neg_integer(),
          least_elements: non_neg_integer()
        }

  @type t :: %__MODULE__{
          module: module(),
          function: {atom(), arity()},
          file: String.t(),
          line: non_neg_integer(),
          stages: [String.t()],
          backend: backend() | nil,
          threads: threads() | nil,
          math: :exact | :fast,
          strict: boolean(),
          refusal: refusal() | nil,
          code: code() | nil,
          keys: keys() | nil,
          capture_names: [String.t()],
          hints: [Pelemay.Frontend.Sites.SpecHints.hint()],
          growth: growth() | nil,
          links: boolean(),
          resumes: boolean(),
          source_is_range: boolean()
        }

  @enforce_keys [:module, :function, :file, :line, :stages, :backend, :strict]
  defstruct @enforce_keys ++
              [
                :threads,
                :refusal,
                :code,
                :keys,
                :growth,
                math: :exact,
                capture_names: [],
                hints: [],
                links: false,
                resumes: false,
                source_is_range: false
              ]

  @spec backends() :: [backend(), ...]
  def backends, do: [:auto, :beam, :cpu | @device_backends]

  @spec device_backends() :: [backend(), ...]
  def device_backends, do: @device_backends

  @spec threads?(term()) :: boolean()
  def threads?(threads), do: threads == :auto or threads in 1..@most_threads

  @doc "`valid_threads` describes the values that `threads?/1` accepts, for an error message."
  @spec valid_threads() :: String.t()
  def valid_threads, do: ":auto or a number from 1 to #{@most_threads}"

  @doc """
  `automatic?` returns whether the site's block names no back end, so that its calls may be left
  to the BEAM or timed there.
  """
  @spec automatic?(t()) :: boolean()
  def automatic?(site), do: site.backend in [nil, :auto]

  @doc """
  `find` returns the site with these keys, or `nil` if a newer version of its module has been
  loaded.
  """
  @spec find(keys()) :: t() | nil
  def find({_gate, _handle, module} = keys) do
    if function_exported?(module, :__pelemay_sites__, 0),
      do: Enum.find(module.__pelemay_sites__(), &(&1.keys == keys))
  end

  @doc """
  `with_keys` gives the site keys that no other site has, not even this one in another version of
  its module.
  """
  @spec with_keys(t(), non_neg_integer()) :: t()
  def with_keys(site, index) do
    digest = {site, index} |> :erlang.term_to_binary([:deterministic]) |> :erlang.md5()
    name = Base.encode16(digest, case: :lower)
    %{site | keys: {:"pelemay_gate_#{name}", :"pelemay_site_#{name}", site.module}}
  end

  @spec function_name(%{
          :module => module(),
          :function => {atom(), arity()},
          optional(atom()) => term()
        }) :: String.t()
  def function_name(%{module: module, function: {name, arity}}) do
    if String.starts_with?(inspect(module), "Pelemay.Expression."),
      do: "the expression",
      else: Exception.format_mfa(module, name, arity)
  end
end
