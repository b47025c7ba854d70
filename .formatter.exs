locals_without_parens = [defpelemay: 1, defpelemay: 2]

[
  inputs: ["{mix,.formatter}.exs", "{lib,mix,test,bench}/**/*.{ex,exs}"],
  locals_without_parens: locals_without_parens,
  export: [locals_without_parens: locals_without_parens]
]
