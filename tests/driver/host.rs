//! Builds the host in this folder, and runs it under today's driver as if a GPU were there.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Host(tempfile::TempDir);

/// A program under the driver. It fails, rather than wait for ever on the GPU that is not there.
pub fn under_driver(device: &str, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["120", &format!("{ROOT}/tools/current-driver"), device]).arg(program.as_ref());
    command
}

impl Host {
    pub fn build() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let sources = ["host", "opencl", "level_zero", "capture"].map(|name| format!("{ROOT}/tests/driver/{name}.c"));
        let mut clang = Command::new("clang-22");
        clang.args(sources).args(["-lOpenCL", "-lze_loader", "-o"]).arg(folder.path().join("host"));
        assert!(clang.status().unwrap().success());
        Self(folder)
    }

    /// `line` is the host's command line. Gives what it printed, once the kernel has been launched.
    #[track_caller]
    pub fn launch(&self, device: &str, folder: &Path, line: &str, capture: Option<&Path>) -> BTreeMap<String, String> {
        let mut command = under_driver(device, self.0.path().join("host"));
        command.args(line.split(' ')).envs(capture.map(|path| ("CAPTURE", path))).current_dir(folder);
        let output = command.output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() && said.contains("launched=1"), "{device}: {line}\n{}\n{said}", output.status);
        said.lines().filter_map(|line| line.split_once('=')).map(|(key, value)| (key.into(), value.into())).collect()
    }
}
