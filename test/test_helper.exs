cache = Path.expand("../tmp/kernel-cache-#{System.pid()}", __DIR__)
System.put_env("PELEMAY_CACHE_DIR", cache)
System.at_exit(fn _ -> File.rm_rf(cache) end)

ExUnit.start(timeout: 90_000, exclude: [:trial, :long])
