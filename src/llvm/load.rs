//! Reads OpenCL C, SPIR-V and LLVM IR into a verified module.

use super::clang::{self, Loaded};
use super::input::{Input, is_bitcode, parse};
use super::limits;
use super::spirv::{self, Failure};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) fn load(input: &Input, options: &Options) -> Result<Loaded> {
    let misuse = |why: &str| Error { kind: ErrorKind::Usage, ..input.fault(why) };
    if !options.spec_constants.is_empty() && input.extension() != "spv" {
        return Err(misuse("only SPIR-V has specialization constants"));
    }
    let bytes = input.read()?;
    let module = match input.extension().as_str() {
        _ if input.is_opencl() => {
            let loaded = clang::compile(input, &bytes, options)?;
            return limits::check_types(&loaded.module).map(|()| loaded).map_err(|why| input.fault(&why));
        }
        _ if input.is_own => parse(input, &bytes)?,
        "bc" if bytes.is_empty() => return Err(input.fault("the bitcode is empty")),
        "ll" | "bc" if is_bitcode(&bytes) => {
            limits::check_bitcode(&bytes).map_err(|why| input.fault(&why))?;
            parse(input, &bytes)?
        }
        "ll" | "bc" => parse(input, bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes))?,
        "spv" => {
            let unreadable = |why: &str| input.fault(&format!("cannot read this SPIR-V: {why}"));
            let text = spirv::translate(&bytes, options).map_err(|failure| match failure {
                Failure::Unreadable(why) => unreadable(&why),
                Failure::Misspecialized(why) => misuse(&why),
            })?;
            parse(input, text.as_bytes()).map_err(|error| unreadable(&error.message))?
        }
        _ => return Err(input.fault("unknown kind of input; the name must end in .cl, .spv, .ll or .bc")),
    };
    let triple = module.triple();
    let architecture = triple.split('-').next().unwrap_or_default();
    if !matches!(architecture, "" | "spir64" | "spirv64" | "dxil") && !architecture.starts_with("igil") {
        return Err(input.fault(&format!("this IR is for {triple}, and xegen takes spir64")));
    } else if !module.layout().is_little_endian() {
        return Err(input.fault("this IR is big-endian"));
    }
    limits::check_types(&module).map_err(|why| input.fault(&why))?;
    module.verify().map_err(|message| input.fault(&format!("invalid IR: {message}")))?;
    // LLVM numbers those that would share the name.
    let nameless = module.definitions().into_iter().filter(|function| function.name().is_empty());
    nameless.for_each(|function| function.set_name("unnamed"));
    Ok(Loaded { module, warnings: Vec::new(), dependencies: vec![input.name()] })
}
