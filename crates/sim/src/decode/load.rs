//! Reads a module with LLVM, and brings it into the form that the decoder takes.

use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetTriple};
use inkwell::values::FunctionValue;
use inkwell::{GlobalVisibility, OptimizationLevel};
use waveport_llvm::Value;

use super::{cuda, library};
use crate::{Config, Error, Meaning};

const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// What AMD's back end also does before it structurises control flow, and so decides in which order divergent
/// branches run. The decoder relies on natural loops whose results leave through phis.
const CANONICAL_CONTROL_FLOW: &str = "function(lower-constant-intrinsics,expand-reductions,\
    scalarize-masked-mem-intrin,loop-simplify,lower-switch,flatten-cfg,sink,fix-irreducible,unify-loop-exits,lcssa)";

/// Parses bitcode or IR text and optimises it. The functions that the device provides lose their bodies first,
/// so that calls to them survive inlining.
pub(super) fn load<'c>(context: &'c Context, image: &[u8], config: &Config) -> Result<Module<'c>, Error> {
    let invalid = |error: inkwell::support::LLVMString| Error::InvalidImage(error.to_string());
    if image.starts_with(b"\x7fELF") || image.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") {
        return Err(Error::InvalidImage("the CPU device runs LLVM IR, not machine code".into()));
    }
    let buffer = MemoryBuffer::create_from_memory_range_copy(image, "image");
    let module = context.create_module_from_ir(buffer).map_err(invalid)?;
    module.verify().map_err(invalid)?;
    if !module.get_triple().as_str().to_bytes().starts_with(b"amdgcn") {
        return Err(Error::InvalidImage(format!("its target is not {TRIPLE}")));
    }

    let (arch, is_cuda) = (&config.target.to_string(), config.meaning == Meaning::Cuda);
    if is_cuda && config.target.wavefront_size() != 32 {
        return Err(Error::InvalidImage(format!("CUDA's meaning needs a target with 32 lanes, not {arch}")));
    }
    if config.sanitizes && !is_cuda {
        return Err(Error::InvalidImage("the sanitizer needs CUDA's meaning".into()));
    }
    for function in module.get_functions() {
        let symbol = function.get_name().to_string_lossy().into_owned();
        let name = without_copy_number(&symbol);
        if Value::of(&function).is_kernel() {
            check_arch(function, arch)?;
        } else if library::is_provided(name) || is_cuda && cuda::is_provided(name) {
            replace_with_declaration(&module, function, name);
        } else if function.count_basic_blocks() > 0 {
            make_internal(function);
        }
    }

    static REGISTER: std::sync::Once = std::sync::Once::new();
    REGISTER.call_once(|| Target::initialize_amd_gpu(&InitializationConfig::default()));
    let triple = TargetTriple::create(TRIPLE);
    let (level, code_model) = (OptimizationLevel::Aggressive, CodeModel::Default);
    let machine = Target::from_triple(&triple)
        .map_err(invalid)?
        .create_target_machine(&triple, arch, "", level, RelocMode::PIC, code_model)
        .ok_or_else(|| Error::InvalidImage(format!("LLVM has no target {arch}")))?;
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    let options = PassBuilderOptions::create();
    options.set_loop_slp_vectorization(true);
    module.run_passes("globaldce", &machine, PassBuilderOptions::create()).map_err(invalid)?;
    if is_cuda {
        cuda::prepare(&module).map_err(|error| Error::InvalidImage(error.to_string()))?;
    }
    let optimisations = if is_cuda { cuda::HARMLESS_PASSES } else { "default<O3>" };
    module
        .run_passes(&format!("{optimisations},{CANONICAL_CONTROL_FLOW}"), &machine, options)
        .map_err(invalid)?;
    Ok(module)
}

fn check_arch(kernel: FunctionValue, device: &str) -> Result<(), Error> {
    let Some(cpu) = kernel.get_string_attribute(AttributeLoc::Function, "target-cpu") else { return Ok(()) };
    let image = cpu.get_string_value().to_string_lossy();
    if image == device {
        Ok(())
    } else {
        Err(Error::WrongArch { image: image.into(), device: device.into() })
    }
}

/// Each unit has its own copy of the library's functions, and a device link numbers them, as in `name.3`.
pub(super) fn without_copy_number(symbol: &str) -> &str {
    symbol
        .rsplit_once('.')
        .filter(|(_, number)| number.parse::<u32>().is_ok())
        .map_or(symbol, |(name, _)| name)
}

fn make_internal(function: FunctionValue) {
    function.as_global_value().set_visibility(GlobalVisibility::Default);
    function.set_linkage(Linkage::Internal);
}

fn replace_with_declaration<'c>(module: &Module<'c>, function: FunctionValue<'c>, name: &str) {
    if function.count_basic_blocks() == 0 {
        return;
    }
    function.as_global_value().set_name("");
    let declaration =
        module.get_function(name).unwrap_or_else(|| module.add_function(name, function.get_type(), None));
    for attribute in function.attributes(AttributeLoc::Function) {
        declaration.add_attribute(AttributeLoc::Function, attribute);
    }
    declaration.set_call_conventions(function.get_call_conventions());
    function.replace_all_uses_with(declaration);
    make_internal(function);
}
