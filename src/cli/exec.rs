//! `xegen exec`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use super::Failure;
use crate::Platform;
use crate::finalize::intel::ocloc_path;
use crate::simulator::{Role, Settings};

/// Cargo builds and installs it beside this program.
const LIBRARY: &str = "libxegen_opencl";

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    settings: Settings,
    /// The program and its arguments.
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// The program takes this process's place, so its status and its signals are the command's.
pub(super) fn run(Arguments { mut settings, command }: Arguments) -> Result<(), Failure> {
    if let Some(name) = &settings.platform {
        settings.options(name.parse::<Platform>().map_err(Failure::Usage)?).check()?;
    }
    // The program may change its folder.
    if let Some(file) = &mut settings.counts {
        let made = std::fs::File::create(&file).and_then(|_| std::path::absolute(&file));
        *file = made.map_err(|error| Failure::Message(format!("cannot write {}: {error}", file.display())))?;
    }
    if let Some(folder) = &mut settings.save_programs {
        let made = std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
        *folder = made.map_err(|error| Failure::Message(format!("cannot make {}: {error}", folder.display())))?;
    }
    let (library, role) = (library()?, if settings.gpu { Role::Layer } else { Role::Platform });
    let text = serde_json::to_string(&settings).map_err(|error| Failure::Usage(error.to_string()))?;
    let mut program = Command::new(&command[0]);
    program.args(&command[1..]).env(role.variable(), text);
    // Test runners give their programs another home or cache folder.
    program.env("XEGEN_OCLOC", ocloc_path());
    if settings.gpu {
        // The first layer is the nearest to the driver.
        let others = std::env::var_os("OPENCL_LAYERS").unwrap_or_default();
        let others = std::env::split_paths(&others).filter(|it| !it.as_os_str().is_empty() && *it != library);
        let layers = std::env::join_paths([library.clone()].into_iter().chain(others));
        program.env("OPENCL_LAYERS", layers.map_err(|why| Failure::Message(format!("{}: {why}", library.display())))?);
    } else {
        // Khronos's loader reads the second. To it the first names no folder, and to `ocl-icd` the only driver.
        program.env("OCL_ICD_VENDORS", &library).env("OCL_ICD_FILENAMES", &library);
    }
    Err(Failure::Message(format!("cannot run {}: {}", command[0].display(), program.exec())))
}

fn library() -> Result<PathBuf, Failure> {
    let own = std::env::current_exe().map_err(|error| Failure::Message(format!("cannot find xegen: {error}")))?;
    let library = own.with_file_name(LIBRARY);
    let missing = || format!("{} is missing; `cargo build` and `cargo install` put it there", library.display());
    library.is_file().then(|| library.clone()).ok_or_else(|| Failure::Message(missing()))
}
