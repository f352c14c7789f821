//! Intel's compiler and assembler, as the judges.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use sha2::{Digest, Sha256};
use xegen::Platform;
use xegen::internals::native::Zebin;

use crate::ROOT;

/// Each platform, and the assembler's name for its encoding.
const PLATFORMS: [(&str, &str); 11] = [
    ("tgllp", "12p1"),
    ("dg2", "xehpg"),
    ("mtl", "xehpg"),
    ("pvc", "xehpc"),
    ("lnl", "xe2"),
    ("bmg", "xe2"),
    ("ptl", "xe3"),
    ("arl", "xehpg"),
    ("pvcvg", "xehpc"),
    ("nvlp", "3pxpc"),
    ("cri", "3pxpc"),
];

/// The folder that one of `tools/` prints.
pub fn folder_of(tool: &str) -> PathBuf {
    let output = Command::new(format!("{ROOT}/tools/{tool}")).output().unwrap();
    assert!(output.status.success(), "tools/{tool}");
    String::from_utf8(output.stdout).unwrap().lines().last().unwrap().into()
}

static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| folder_of("current-igc"));

pub fn platforms() -> [Platform; 11] {
    PLATFORMS.map(|(name, _)| name.parse().unwrap())
}

/// The output file, or what the tool said.
fn run(tool: &str, folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
    let output =
        Command::new(TOOLS.join(tool)).args(arguments).args(["-o", "out"]).current_dir(folder).output().unwrap();
    let said = || String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    fs::read(folder.join("out")).ok().filter(|_| output.status.success()).ok_or_else(said)
}

/// The zebin, unless the compiler refuses the source. It is kept for later runs, by the compiler's version and the source.
pub fn compile(source: &Path, platform: Platform) -> Option<Vec<u8>> {
    let key = [fs::read(TOOLS.join("../version")).unwrap(), fs::read(source).unwrap()].concat();
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("intel-binaries").join(platform.name());
    let kept = cache.join(hex::encode(Sha256::digest(key)));
    if !kept.exists() {
        fs::create_dir_all(&cache).unwrap();
        let (folder, file) = (tempfile::tempdir_in(&cache).unwrap(), source.to_str().unwrap());
        let device = platform.ip_version().to_string();
        let with = |standard: &str| {
            let options = format!("{standard} -w -DINTEL=1 -I \"{}\"", source.parent().unwrap().display());
            run("ocloc", folder.path(), &["compile", "-q", "-device", &device, "-file", file, "-options", &options])
                .ok()
        };
        let binary = with("-cl-std=CL3.0").or_else(|| with("")).unwrap_or_default();
        fs::write(folder.path().join("whole"), binary).unwrap();
        fs::rename(folder.path().join("whole"), &kept).unwrap();
    }
    Some(fs::read(kept).unwrap()).filter(|binary| !binary.is_empty())
}

fn platform_option(platform: Platform) -> String {
    format!("-p={}", PLATFORMS.iter().find(|(name, _)| *name == platform.name()).unwrap().1)
}

pub fn assemble(listing: &str, platform: Platform) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.asm"), listing).unwrap();
    run("iga64", folder.path(), &["-a", &platform_option(platform), "k.asm"])
}

/// What `ocloc validate` has against a binary, and the disassembler against the code of its kernels.
pub fn complaints(binary: &[u8], platform: Platform) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let said = |tool: &str, arguments: &[&str], bytes: &[u8]| {
        fs::write(folder.path().join("k.bin"), bytes).unwrap();
        let output = Command::new(TOOLS.join(tool)).args(arguments).arg("k.bin").current_dir(&folder).output().unwrap();
        (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    };
    let (is_taken, verdict) = said("ocloc", &["validate", "-file"], binary);
    let mut all = Vec::from_iter((!is_taken || !verdict.contains("Binary is VALID")).then_some(verdict));
    for (kernel, bytes) in Zebin::read(binary).unwrap().code().unwrap() {
        let (is_taken, text) = said("iga64", &["-d", "-Wall", &platform_option(platform), "-o", "out"], bytes);
        all.extend((!is_taken || !text.is_empty()).then(|| format!("`{kernel}`: {text:.600}")));
    }
    all
}

/// The words of each instruction, also of those that the tool finds fault with.
pub fn disassemble(bytes: &[u8], platform: Platform) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.bin"), bytes).unwrap();
    _ = run("iga64", folder.path(), &["-d", "-n", "--output-on-fail", &platform_option(platform), "k.bin"]);
    let text = fs::read_to_string(folder.path().join("out")).unwrap();
    let words = |line: &str| line.split("//").next().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    text.lines().map(words).filter(|line| !line.is_empty()).collect()
}

/// For each instruction, the disassembler's lists of what it reads and of what it writes.
pub fn dependences(bytes: &[u8], platform: Platform) -> Vec<[String; 2]> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.bin"), bytes).unwrap();
    let text = run("iga64", folder.path(), &["-d", "-n", "-Xprint-deps", &platform_option(platform), "k.bin"]).unwrap();
    let (mut all, mut lists) = (Vec::new(), <[String; 2]>::default());
    for line in String::from_utf8(text).unwrap().lines().map(str::trim).filter(|line| !line.is_empty()) {
        match line.strip_prefix("// ") {
            Some(list) => lists[usize::from(list.starts_with('d'))] += list,
            None => all.push(std::mem::take(&mut lists)),
        }
    }
    all
}
