// These functions serve `mix compile.pelemay`, which builds kernels ahead of time from a profile.
#include "jit/ahead.hpp"
#include "nif/functions.hpp"

namespace pelemay::nif {
namespace {

Hint read_hint(ErlNifEnv* env, Term names) {
  Hint hint;
  for (Term name = 0; PortableTerms::uncons(env, names, name, names);) {
    hint.is_list |= name == enif_make_atom(env, "list");
    hint.is_range |= name == enif_make_atom(env, "range");
    for (const Kind kind : kScalarKinds) {
      if (name == enif_make_atom(env, to_string(KindSet{kind}).c_str()))
        hint.kinds = hint.kinds | KindSet{kind};
    }
  }
  return hint;
}

}  // namespace

Term build_ahead(ErlNifEnv* env, const Term* argv) {
  const Term order = argv[1];
  AheadOrder wanted{read_code(env, argv[0]),
                    {},
                    text_field(env, order, "profile"),
                    text_field(env, order, "older_profile"),
                    read_vm_facts(env, order)};
  wanted.code.partitions_work = true;
  wanted.code.options.fast_math = flag_field(env, order, "fast_math");
  for (const Term names : list_field(env, order, "hints"))
    wanted.hints.push_back(read_hint(env, names));
  wanted.hints.resize(1 + std::min(wanted.code.captures, kMaxCaptures));

  const std::string library = text_field(env, order, "backend_library");
  const std::string cpu = text_field(env, order, "cpu");
  const std::string triple = text_field(env, order, "triple");
  AheadBuild build;
  compile_thread().run(
      [&] { build = pelemay::build_ahead(*open_backend(library, cpu, triple), wanted); });

  std::vector<Term> objects;
  for (const auto& [symbol, object] : build.objects)
    objects.push_back(enif_make_tuple2(env, make_text(env, symbol), make_text(env, object)));
  return make_map(env, {{"list", make_text(env, build.list)},
                        {"objects", make_list(env, objects)},
                        {"fault", make_text(env, build.fault)}});
}

Term list_kernels(ErlNifEnv* env, const Term* argv) {
  std::vector<Term> lines;
  for (const Site* site : handle_of(env, argv[0]).sites()) {
    const std::string plan = name_of(site->plan());
    for (const auto& variant : site->variants())
      lines.push_back(make_text(env, KernelName{plan, variant->signature}.to_text()));
  }
  return make_list(env, lines);
}

}  // namespace pelemay::nif
