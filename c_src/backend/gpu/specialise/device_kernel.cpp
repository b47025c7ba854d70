#include "backend/gpu/specialise/device_kernel.hpp"

#include "backend/gpu/lower/device_target.hpp"
#include "backend/gpu/specialise/device_specialiser.hpp"
#include "compiler/opt/passes.hpp"
#include "compiler/refusals.hpp"

namespace pelemay {
namespace {

using ir::Op;

// A device has no runtime calls, and its maths library rounds differently, except for the exact
// fmod.
void check_for_device(const ir::Function& function, bool fast_math) {
  walk(function.root, [&](const ir::Instruction& each) {
    if (each.op == Op::Recur) refuse_device("it has a recursion that is no loop");
    if (info(each.op).has(ir::kHostOnly))
      refuse_device("its elements need lists, maps or binaries of their own");
    if (each.calls_library() && !fast_math && each.math() != ir::find_math("fmod")) {
      refuse_device("a device rounds :math." + std::string(name_of(each.math())) +
                    " differently, which math: :fast would allow");
    }
  });
}

}  // namespace

DevicePlan plan_for_device(const SiteCode& site) {
  DevicePlan plan = lower_for_device(site.decode());
  inspect("lowering for a device", plan.kernel);
  if (site.options.runs("demanded_bits")) plan.kernel = demanded_bits(plan.kernel);
  plan.options = site.options;
  return plan;
}

DeviceKernelCode specialise(const DevicePlan& plan, const DeviceSignature& signature,
                            const VmFacts& vm, std::string* dump) {
  DeviceKernelCode kernel;
  ir::Function typed = specialise_for_device(plan.kernel, plan, signature, vm, kernel.output);
  inspect("specialise_for_device", typed, dump);
  if (kernel.output.bytes == 0) refuse_device("it gives nothing for such inputs");
  Specialisation specialisation{{.width = signature.width}, vm, plan.options, kDeviceKernel};
  kernel.code = run_passes(std::move(typed), specialisation, dump);
  check_for_device(kernel.code, plan.options.fast_math);
  if (kernel.output.tag == DeviceOutput::Tag::Limbs)
    kernel.output.bytes *= static_cast<int64_t>(count_instructions(kernel.code.root, Op::Sum));
  return kernel;
}

}  // namespace pelemay
