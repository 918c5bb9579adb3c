// The tables of a stub, and the functions that it exports.
#include "codegen/host/stub.h"

#include <bit>
#include <concepts>

#include "codegen/host/function_builder.h"
#include "tirc/abi.h"

namespace tirc::codegen::host {
namespace {

using llvm::Constant;
using llvm::Value;
using Constants = std::vector<Constant*>;

// DLDataTypeCode.
int dlpack_code(ir::Type type) {
  switch (type.scalar) {
    case ir::Scalar::Pointer:
      return 3;
    case ir::Scalar::BFloat16:
      return 4;
    case ir::Scalar::Bool:
      return 6;
    case ir::Scalar::Float8E4M3:
      return 10;
    case ir::Scalar::Float8E5M2:
      return 12;
    case ir::Scalar::Float8E4M3Fnuz:
      return 11;
    case ir::Scalar::Float8E5M2Fnuz:
      return 13;
    case ir::Scalar::Float8E8M0:
      return 14;
    case ir::Scalar::Float4E2M1:
      return 17;
    case ir::Scalar::UInt4:
      return 1;
    default:
      return type.is_float() ? 2 : type.is_unsigned() ? 1 : 0;
  }
}

// The fields of each record are in the order of its structure in tirc/abi.h.
class Tables {
 public:
  explicit Tables(llvm::Module& module) : module_(module) {}

  Constant* define_entry(const HostEntry& entry, const Signature& signature) {
    Constants parameters;
    for (const Parameter& each : signature.parameters) parameters.push_back(define_parameter(each));
    Constants fields = {
        integer(32, TIRC_ABI_VERSION),      integer(32, signature.geometry_size),
        define_string(module_, entry.name), define_pointers(parameters),
        integer(32, parameters.size()),     integer(32, entry.architectures.size())};
    Constant* null = llvm::ConstantPointerNull::get(pointer_type());
    if (entry.members.empty()) {
      Constants plans;
      for (const Plan& each : make_plans(entry)) plans.push_back(define_plan(each));
      fields.insert(fields.end(),
                    {define_pointers(plans), define_fatbin(entry.fatbin),
                     integer(64, entry.fatbin.size()), build_describe(signature, module_),
                     build_infer(signature, module_), define_state(), null});
    } else {
      fields.insert(fields.end(), {null, null, integer(64, 0), null, null, null,
                                   define_family(entry, signature)});
    }
    fields.insert(fields.end(), {define_overlap_rules(signature.overlap_rules),
                                 integer(64, signature.overlap_rules.size())});
    return define_record<tirc_entry>(fields);
  }

 private:
  Constant* define_family(const HostEntry& family, const Signature& signature) {
    Constants members, keys;
    for (size_t i = 0; i < family.members.size(); ++i) {
      members.push_back(define_entry(family.members[i], signature.members[i]));
      for (const Key& key : family.members[i].keys)
        keys.push_back(std::visit([&](const auto& value) { return word(value); }, key.value));
    }
    return define_record<tirc_family>(
        {integer(32, family.members[0].keys.size()), integer(32, members.size()),
         define_pointers(members), define_constant(module_, llvm::ConstantStruct::getAnon(keys))});
  }

  Constant* define_overlap_rules(const std::vector<OverlapRule>& rules) {
    Constants fields;
    for (const OverlapRule& rule : rules)
      fields.insert(fields.end(), {integer(16, rule.written), integer(16, rule.other),
                                   integer(32, rule.allowed)});
    return define_constant(module_, llvm::ConstantStruct::getAnon(module_.getContext(), fields));
  }

  // A tirc_value.
  Constant* word(std::integral auto value) { return integer(64, value); }
  Constant* word(double value) { return integer(64, std::bit_cast<uint64_t>(value)); }
  Constant* word(const std::string& text) { return define_string(module_, text); }

  Constant* define_parameter(const Parameter& parameter) {
    const ir::Type type = parameter.tensor ? parameter.tensor->type : parameter.scalar.type();
    const int kind = parameter.is_text()      ? TIRC_PARAMETER_TEXT
                     : parameter.is_address() ? TIRC_PARAMETER_TENSOR
                     : type.is_float()        ? TIRC_PARAMETER_REAL
                                              : TIRC_PARAMETER_INTEGER;
    int flags = parameter.written ? TIRC_PARAMETER_WRITTEN : 0;
    if (parameter.inferred) flags |= TIRC_PARAMETER_INFERRED;
    if (parameter.tensor)
      flags |= TIRC_PARAMETER_SHAPED | (parameter.used ? TIRC_PARAMETER_USED : 0);
    const bool is_declared = parameter.declared_type != ir::kVoid;
    const ir::Interval range = kind == TIRC_PARAMETER_INTEGER ? parameter.range() : ir::Interval{};
    return define_record<tirc_parameter>(
        {define_string(module_, parameter.name), integer(32, kind), integer(32, flags),
         integer(64, range.min), integer(64, range.max), integer(32, parameter.alignment),
         integer(32, parameter.geometry.size() / 2), integer(32, parameter.first_extent),
         integer(8, dlpack_code(type)), integer(8, type.bits()), integer(16, type.lanes),
         integer(32, is_declared ? dlpack_code(parameter.declared_type) : 0),
         integer(32, is_declared ? parameter.declared_type.bits() : 0)});
  }

  Constant* define_plan(const Plan& plan) {
    Constants symbols;
    for (const Kernel& kernel : plan.kernels)
      symbols.push_back(define_string(module_, kernel.symbol));
    return define_record<tirc_plan>(
        {define_string(module_, plan.architecture->target.name),
         define_string(module_, plan.architecture->ptx), define_pointers(symbols),
         integer(32, symbols.size()), integer(32, plan.temporary_count), build_run(plan, module_),
         build_workspace_bytes(plan, module_),
         integer(64, plan.temporary_count == 0 && launches_only_last(plan.steps))});
  }

  // cuobjdump and the profilers look in this section.
  Constant* define_fatbin(const std::string& bytes) {
    llvm::GlobalVariable* fatbin = define_constant(
        module_, llvm::ConstantDataArray::getString(module_.getContext(), bytes, false));
    fatbin->setSection(".nv_fatbin");
    fatbin->setAlignment(llvm::Align(8));
    return fatbin;
  }

  Constant* define_state() {
    llvm::GlobalVariable* state = define_constant(module_, integer(64, 0));
    state->setConstant(false);
    return state;
  }

  template <class Structure>
  Constant* define_record(const Constants& fields) {
    Constant* record = llvm::ConstantStruct::getAnon(fields);
    TIRC_CHECK(module_.getDataLayout().getTypeAllocSize(record->getType()) == sizeof(Structure),
               "a table of the stub does not match the runtime's structure");
    return define_constant(module_, record);
  }

  Constant* define_pointers(const Constants& pointers) {
    auto* type = llvm::ArrayType::get(pointer_type(), pointers.size());
    return define_constant(module_, llvm::ConstantArray::get(type, pointers));
  }

  Constant* integer(unsigned bits, uint64_t value) {
    return llvm::ConstantInt::get(llvm::Type::getIntNTy(module_.getContext(), bits), value);
  }

  llvm::PointerType* pointer_type() { return llvm::PointerType::get(module_.getContext(), 0); }

  llvm::Module& module_;
};

// Each exported function hands its arguments to one of the runtime's.
class ExportBuilder : FunctionBuilder {
 public:
  ExportBuilder(const HostEntry& entry, const Signature& signature, Constant* table,
                llvm::Module& module)
      : FunctionBuilder(module), entry_(entry), signature_(signature), table_(table) {}

  void build(bool is_main) {
    llvm::Type* status = getInt32Ty();
    llvm::Type* size = getInt64Ty();
    llvm::Type* pointer = getPtrTy();
    pack(Export::Call, "tirc_invoke", status, {pointer});
    pack(Export::Dlpack, "tirc_invoke_dlpack", status, {pointer});
    pack(Export::WorkspaceBytes, "tirc_workspace_bytes", size, {});
    pack(Export::CallWithWorkspace, "tirc_invoke_with_workspace", status, {pointer, size, pointer});
    forward(Export::LastError, "tirc_last_error", pointer, {}, {});
    forward(Export::Preload, "tirc_preload", status, {table_}, {});
    forward(Export::Packed, "tirc_invoke", status, {table_}, {pointer, pointer});
    forward(Export::DlpackPacked, "tirc_invoke_dlpack", status, {table_}, {pointer, pointer});
    begin("export.", pointer, {});
    publish(Export::Signature);
    CreateRet(define_string(module, emit_signature(entry_)));
    forward(Export::SetDevice, "tirc_set_device", status, {}, {pointer});

    // Its parameters are a handle, the arguments, their count, and a result that stays None.
    begin("export.", status, {pointer, pointer, getInt32Ty(), pointer});
    finish(Export::TvmFfi, "tirc_invoke_tvm_ffi",
           {table_, function->getArg(1), function->getArg(2)}, function->arg_size());
    if (is_main) llvm::GlobalAlias::create("__tvm_ffi_main", function);
  }

 private:
  using Types = std::vector<llvm::Type*>;

  // Calls `callee` with the table, the entry's parameters as tirc_values, and then `tail`.
  void pack(Export which, std::string_view callee, llvm::Type* result, const Types& tail) {
    const std::vector<Parameter>& parameters = signature_.parameters;
    Types types;
    for (const Parameter& each : parameters) {
      if (takes(which, each)) types.push_back(c_type(each));
    }
    types.insert(types.end(), tail.begin(), tail.end());
    begin("export.", result, types);
    Value* values = allocate_words(parameters.size());
    unsigned next = 0;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const bool taken = takes(which, parameters[i]);
      store_word(taken ? as_value(parameters[i], function->getArg(next++)) : getInt64(0), values,
                 i);
    }
    finish(which, callee, {table_, values}, next);
  }

  void forward(Export which, std::string_view callee, llvm::Type* result, std::vector<Value*> head,
               const Types& tail) {
    begin("export.", result, tail);
    finish(which, callee, std::move(head), 0);
  }

  // Returns the call of `callee` with `operands` and the function's own from `next` on.
  void finish(Export which, std::string_view callee, std::vector<Value*> operands, unsigned next) {
    for (; next < function->arg_size(); ++next) operands.push_back(function->getArg(next));
    publish(which, callee);
    CreateRet(call_external(callee, function->getReturnType(), operands));
  }

  // Gives the function its exported name.
  void publish(Export which, std::string_view callee = "") {
    const std::string symbol = symbol_of(entry_.name, which);
    if (module.getNamedValue(symbol) != nullptr || symbol == callee) {
      throw CompileError(location_of(entry_),
                         fmt::format("the C name '{}' belongs to a library function that the "
                                     "kernel's launch calls; choose another with --name",
                                     symbol));
    }
    function->setName(symbol);
    function->setLinkage(llvm::GlobalValue::ExternalLinkage);
    function->setDSOLocal(false);
  }

  llvm::Type* c_type(const Parameter& parameter) {
    if (parameter.is_address()) return getPtrTy();
    if (parameter.c_type == ir::kFloat32) return getFloatTy();
    if (parameter.c_type == ir::kFloat64) return getDoubleTy();
    return getIntNTy(parameter.c_type.value().bits());
  }

  Value* as_value(const Parameter& parameter, Value* argument) {
    if (parameter.is_address()) return argument;
    if (parameter.c_type.value().is_float()) return CreateFPExt(argument, getDoubleTy());
    return CreateIntCast(argument, getInt64Ty(), parameter.c_type.value().is_signed());
  }

  const HostEntry& entry_;
  const Signature& signature_;
  Constant* table_;
};

}  // namespace

void build_stub(std::span<const HostEntry> entries, const ObjectOptions& options,
                llvm::Module& module) {
  std::vector<Signature> signatures;
  Constants tables;
  for (const HostEntry& entry : entries)
    tables.push_back(
        Tables(module).define_entry(entry, signatures.emplace_back(make_signature(entry))));
  define_half_conversions(module);
  const bool is_main = options.fills_library && entries.size() == 1;
  for (size_t i = 0; i < entries.size(); ++i)
    ExportBuilder(entries[i], signatures[i], tables[i], module).build(is_main);
}

}  // namespace tirc::codegen::host
