defmodule Pelemay.Runtime.Resumption do
  @moduledoc false
  # A resumption runs the first stage of a site whose call was interrupted, because its kernel was
  # not ready or it was handed back. It cuts the source into stretches, and offers each to native
  # code. The BEAM takes those that are declined, so every element is finished once and in order.

  alias Pelemay.Runtime.Dispatch

  @type stage :: :reduce | :map | :filter | :reject

  @typedoc "This runs the stage natively on a stretch, from an accumulator if it has one."
  @type native :: (Enumerable.t(), term() -> Dispatch.outcome())

  # These are microseconds on the BEAM. A declined stretch is wasted, so the BEAM then works for
  # several times as long before the next is offered.
  @least_stretch 100
  @least_wait 1000
  # A native stretch stops growing at this time or at a share of the call's, so that a specialised
  # kernel is taken up soon.
  @long_stretch 2000
  @share 8

  @doc """
  `run` returns the stage's value. With it comes the timer of `outcome`, unless native code has done
  some of the work.
  """
  @spec run(Dispatch.outcome(), stage(), Enumerable.t(), term(), function(), native()) ::
          {Dispatch.timer() | nil, term()}
  def run(outcome, stage, source, acc, fun, native) do
    timer = if is_tuple(outcome), do: outcome

    case interrupted?(outcome) and count(source) do
      count when is_integer(count) ->
        now = now()
        job = %{stage: stage, fun: fun, native: native, started: now, stopped: now, timer: timer}
        on_beam({source, count, acc}, 1, now + @least_wait, job)

      _ ->
        {timer, plain(stage, source, acc, fun)}
    end
  end

  defp interrupted?({:time, _learner, _ticket, outcome}), do: interrupted?(outcome)
  defp interrupted?(outcome), do: outcome == :interrupted

  defp count(list) when length(list) >= 0, do: length(list)

  defp count(%Range{first: first, last: last, step: step} = range)
       when is_integer(first) and is_integer(last) and is_integer(step) and step != 0,
       do: Range.size(range)

  defp count(_other), do: nil

  # A place is what is left of the source, its count, and the accumulator. A stage that makes a list
  # accumulates it in reverse.
  defp on_beam({_, 0, acc}, _size, _until, job), do: finish(acc, job)

  defp on_beam(place, size, until, job) do
    before = now()
    place = advance(place, size, job)
    now = now()

    cond do
      now - before < @least_stretch -> on_beam(place, 4 * size, until, job)
      now < until -> on_beam(place, size, until, job)
      true -> natively(place, size, size, job)
    end
  end

  defp natively({_, 0, acc}, _size, _least, job), do: finish(acc, job)

  defp natively({source, left, acc} = place, size, least, job) do
    size = min(size, left)
    {stretch, rest} = split(source, size)
    before = now()

    case job.native.(stretch, acc) do
      {:ok, value} ->
        now = now()
        grows? = now - before < max(@long_stretch, div(now - job.started, @share))
        place = {rest, left - size, join(job.stage, value, acc)}
        natively(place, if(grows?, do: 2 * size, else: size), least, resumed(job, now))

      :interrupted when size >= @share * least ->
        natively(place, div(size, @share), least, job)

      {:time, _, _, _} = timer ->
        value = Dispatch.timed(timer, plain(job.stage, stretch, acc, job.fun))
        wait({rest, left - size, join(job.stage, value, acc)}, least, job)

      _declined ->
        wait(place, least, job)
    end
  end

  defp resumed(job, now), do: %{job | stopped: now, timer: nil}

  # The wait grows with the time since native code last ran, so few stretches are wasted.
  defp wait(place, size, job) do
    now = now()
    on_beam(place, size, now + max(@least_wait, div(now - job.stopped, 4)), job)
  end

  defp finish(acc, %{stage: :reduce, timer: timer}), do: {timer, acc}
  defp finish(acc, %{timer: timer}), do: {timer, :lists.reverse(acc)}

  defp advance({source, left, acc}, size, %{stage: stage, fun: fun}) do
    size = min(size, left)

    if is_list(source) do
      {rest, acc} = walk(stage, source, size, acc, fun)
      {rest, left - size, acc}
    else
      {stretch, rest} = split(source, size)
      {rest, left - size, join(stage, plain(stage, stretch, acc, fun), acc)}
    end
  end

  defp walk(_stage, rest, 0, acc, _fun), do: {rest, acc}
  defp walk(:reduce, [x | rest], n, acc, fun), do: walk(:reduce, rest, n - 1, fun.(x, acc), fun)
  defp walk(:map, [x | rest], n, acc, fun), do: walk(:map, rest, n - 1, [fun.(x) | acc], fun)

  defp walk(:filter, [x | rest], n, acc, fun),
    do: walk(:filter, rest, n - 1, if(fun.(x), do: [x | acc], else: acc), fun)

  defp walk(:reject, [x | rest], n, acc, fun),
    do: walk(:reject, rest, n - 1, if(fun.(x), do: acc, else: [x | acc]), fun)

  defp split(list, size) when is_list(list), do: :lists.split(size, list)

  defp split(%Range{first: first, step: step} = range, size),
    do: {%{range | last: first + (size - 1) * step}, %{range | first: first + size * step}}

  defp plain(:reduce, source, acc, fun), do: Enum.reduce(source, acc, fun)
  defp plain(stage, source, _acc, fun), do: apply(Enum, stage, [source, fun])

  defp join(:reduce, value, _acc), do: value
  defp join(_stage, list, acc), do: :lists.reverse(list, acc)

  defp now, do: :erlang.monotonic_time(:microsecond)
end
