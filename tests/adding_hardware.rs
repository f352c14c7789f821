//! Edits definitions alone in a copy of the tree, as `docs/adding-hardware.md` says, and builds it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// The copy links to it, so that its files keep their dates and its C++ is not compiled again.
const GLUE: &str = "llvm-glue";
const GUIDE: &str = include_str!("../docs/adding-hardware.md");
const RUN_TANH: &str = "run tanh.ll -p next --global 16 --arg out=zeros:f32:16 --arg in=zeros:f32:16 --arg shared=64";
const NO_MEANING: &str = "does not model `tanh`: the definitions state no meaning";

/// Whether it succeeded, and all that it printed.
fn run(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn copy_tree(copy: &Path) {
    _ = fs::remove_dir_all(copy);
    let is_source = |entry: &walkdir::DirEntry| {
        entry.depth() != 1 || !["target", ".git", GLUE].contains(&&*entry.file_name().to_string_lossy())
    };
    for entry in walkdir::WalkDir::new(ROOT).into_iter().filter_entry(is_source).map(Result::unwrap) {
        let target = copy.join(entry.path().strip_prefix(ROOT).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).unwrap()
        } else {
            _ = fs::copy(entry.path(), target).unwrap()
        }
    }
    std::os::unix::fs::symlink(Path::new(ROOT).join(GLUE), copy.join(GLUE)).unwrap();
}

/// A block marked `def PATH` or `c PATH` is a new file. One marked `diff PATH` adds lines after a line.
fn follow_guide(guide: &str, copy: &Path) {
    for (mark, text) in guide.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match mark.split_once(' ') {
            Some(("def" | "c", path)) => fs::write(copy.join(path), text).unwrap(),
            Some(("diff", path)) => {
                let (old, lines) = (
                    fs::read_to_string(copy.join(path)).unwrap(),
                    text.lines().map(|line| &line[1..]).collect::<Vec<_>>(),
                );
                fs::write(copy.join(path), old.replacen(lines[0], &lines.join("\n"), 1)).unwrap();
            }
            _ => {}
        }
    }
}

#[test]
fn the_excerpts_are_in_their_files() {
    let blocks =
        GUIDE.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("from ")?.split_once('\n'));
    assert!(blocks.clone().count() > 5);
    for (path, text) in blocks {
        let file = fs::read_to_string(format!("{ROOT}/{path}")).unwrap();
        text.split("...\n").for_each(|part| assert!(file.contains(part.trim_end()), "{path} lacks:\n{part}"));
    }
}

/// A copy of the tree, with a build of its own.
struct Tree {
    root: PathBuf,
    target: PathBuf,
    _turn: MutexGuard<'static, ()>,
}

impl Tree {
    /// Tests take turns at one folder, so that they share the compiled definition checker.
    fn copy() -> Self {
        static FOLDER: Mutex<()> = Mutex::new(());
        let turn = FOLDER.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("adding-hardware");
        copy_tree(&folder.join("tree"));
        Self { root: folder.join("tree"), target: folder.join("target"), _turn: turn }
    }

    /// Shares this build's compiled dependencies. A setting of their own keeps the copy's crates apart from ours.
    fn build(&self) -> (bool, String) {
        let own_build = std::env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["test", "--no-run", "--offline", "--workspace", "--test", "adding_hardware"]);
        for package in ["xegen", "xegen-macros", "xegen-tablegen"] {
            cargo.arg("--config").arg(format!("profile.dev.package.{package}.codegen-units=17"));
            cargo.arg("--config").arg(format!("profile.dev.package.{package}.debug=false"));
        }
        run(cargo.current_dir(&self.root).env("CARGO_BUILD_BUILD_DIR", own_build).env("CARGO_TARGET_DIR", &self.target))
    }

    fn xegen(&self, line: &str) -> (bool, String) {
        run(Command::new(self.target.join("debug/xegen")).args(line.split(' ')).current_dir(&self.root))
    }

    fn expect(&self, line: &str, succeeds: bool, text: &str) {
        let (succeeded, said) = self.xegen(line);
        assert!(succeeded == succeeds && said.contains(text), "xegen {line}\n{said}");
    }

    /// Puts in the definitions of format 1, and the additions that their guide made.
    fn unpack_release(&self) {
        let archive = format!("{ROOT}/tests/releases/definitions-1.tar.gz");
        assert_eq!(run(Command::new("tar").args(["xmf", &archive]).current_dir(&self.root)), (true, String::new()));
        follow_guide(&fs::read_to_string(self.root.join("docs/adding-hardware.md")).unwrap(), &self.root);
    }
}

#[test]
fn the_definitions_of_the_first_release_work_unchanged() {
    let tree = Tree::copy();
    tree.unpack_release();
    let (built, said) = tree.build();
    assert!(built, "{said}");

    // The cases in LLVM IR show faults of the release's own rules.
    let cases = fs::read_dir(tree.root.join("tests/cases")).unwrap().map(|case| case.unwrap().file_name());
    let cases: Vec<_> =
        cases.map(|name| format!("tests/cases/{}", name.display())).filter(|it| it.ends_with(".cl")).collect();
    for platform in ["tgllp", "dg2", "narrow", "next"] {
        tree.expect(&format!("test -w {} -p {platform}", cases.join(" ")), true, " passed, 0 failed");
    }
    fs::write(tree.root.join("tanh.ll"), tree.xegen("intrinsics --example tanh").1).unwrap();
    tree.expect("compile tanh.ll -p next", true, "    tanh (M1, ");
    tree.expect(RUN_TANH, false, NO_MEANING);

    for folder in ["isa-defs", "intrinsics-defs"] {
        fs::remove_dir_all(tree.root.join(folder)).unwrap();
    }
    tree.unpack_release();
    let (built, said) = tree.build();
    assert!(!built && said.contains("put your own files over those of this version"), "{said}");
}

#[test]
fn the_guide_works() {
    let tree = Tree::copy();
    let copy = &tree.root;
    follow_guide(GUIDE, copy);
    let (built, said) = tree.build();
    assert!(built, "{said}");
    let xegen = |line: &str| tree.xegen(line);
    let expect = |line: &str, succeeds: bool, text: &str| tree.expect(line, succeeds, text);

    expect("platforms bmg demo", true, "dpas_tf32");
    expect("compile examples/saxpy.cl -p demo --finalizer intel --emit asm", true, "store.ugm");
    let listing = |choice: &str| xegen(&format!("compile examples/saxpy.cl -p demo --emit asm{choice}"));
    assert!(
        listing("").0 && listing("") == listing(" --finalizer xegen") && listing("") != listing(" --finalizer intel")
    );
    fs::write(copy.join("dpas.ll"), xegen("intrinsics --example sub_group_dpas").1).unwrap();
    expect("compile dpas.ll -p bmg", true, "dpas.bf.bf.8.8");
    expect("compile dpas.ll -p demo", false, "`dpas`");
    expect("compile examples/gemm.cl -p demo", false, "`dpas`");

    let case = "tests/cases/int64-carries-and-addresses.cl";
    expect(&format!("test {case} tests/cases/odd-integer-widths-from-optimiser.cl -p narrow"), true, "2 passed");
    let corpus = run(&mut Command::new(format!("{ROOT}/tools/corpus"))).1;
    let piglit = format!("{}/piglit/tests/cl/program/execute/scalar", corpus.lines().last().unwrap());
    let tests = ["arithmetic-long", "arithmetic-ulong", "comparison-long", "comparison-ulong"];
    expect(&format!("test {} -p narrow", tests.map(|name| format!("{piglit}-{name}.cl")).join(" ")), true, "4 passed");
    assert!(xegen(&format!("compile {case} -p narrow")) != xegen(&format!("compile {case} -p bmg")));

    fs::write(copy.join("erf.ll"), xegen("intrinsics --example erf").1).unwrap();
    expect("compile erf.ll -p next", true, "    erf (M1, ");
    expect("compile erf.ll -p ptl", false, "`native_erf`");
    expect(&RUN_TANH.replace("tanh", "erf"), false, &NO_MEANING.replace("tanh", "erf"));
    let (_, gaps) = xegen("platforms --check next");
    let listed = |lack: &str| gaps.split(&format!("No {lack} (")).nth(1).unwrap().split("\nNo ").next().unwrap();
    assert!(listed("meaning").contains("GenISA_erf:") && !listed("meaning").contains("GenISA_distance"), "{gaps}");
    assert!(
        listed("encoding").contains("GenISA_distance:") && !listed("lowering").contains("GenISA_distance"),
        "{gaps}"
    );

    for width in [16, 32] {
        expect(&format!("test next.cl -p next --simd {width}"), true, "1 passed");
    }
    let (_, code) = xegen("compile next.cl -p next --simd 16");
    assert!(code.matches("    dist (").count() == 1 && code.contains("lsc_load_indexed (M1, 16)"), "{code}");
    expect("compile next.cl -p ptl", false, "needs");
    expect("reference -o pages", true, "");
    let page = |name: &str| fs::read_to_string(copy.join("pages").join(name)).unwrap();
    assert!(
        page("meanings.md").contains("magnitude(difference(a, b))") && page("messages.md").contains("`base = array`")
    );

    for (dwords, is_enough) in [(32, true), (16, false)] {
        let text = format!(
            ".kernel k\n.decl V v_type=G type=ud num_elts={dwords}\n.decl A v_type=G type=uq num_elts=16\n\
             lsc_load.ugm (M1, 16) V:d32u64 flat[A]:a64\nret (M1, 1)\n"
        );
        fs::write(copy.join("k.visaasm"), text).unwrap();
        expect("verify k.visaasm -p bmg", is_enough, if is_enough { "" } else { "reaches byte 128" });
    }

    // The `^` marks the place that must be blamed.
    let mistakes = [
        ("isa-defs/platforms/demo.def", "without dpas", "without ^dpaz"),
        ("isa-defs/opcodes/error_function.def", "feature native_erf", "feature native_erf needs ^nothing"),
        ("isa-defs/opcodes/error_function.def", "types float", "types ^flaot"),
        ("isa-defs/messages/lsc.def", "d32u64(4, 8)", "d32u64(4, ^true)"),
        ("isa-defs/messages/lsc.def", "needs lsc", "needs ^lcs"),
        ("intrinsics-defs/error_function.def", "erf(x: T)", "erf(x: ^U)"),
        ("intrinsics-defs/error_function.def", "erf(result, x)", "^erf(result)"),
        ("isa-defs/opcodes/distance.def", "magnitude(difference(a, b))", "magnitude(difference(a, ^c))"),
        ("isa-defs/messages/indexed.def", "address = index", "address = ^indices"),
        ("intrinsics-defs/builtins/arithmetic.def", "ldexp(x, exponent)", "ldexp(x, ^power)"),
    ];
    for (path, right, wrong) in mistakes {
        let text = fs::read_to_string(copy.join(path)).unwrap();
        let before = text[..text.find(right).expect(right)].to_owned() + wrong.split('^').next().unwrap();
        let place = format!("{path}:{}:{}", before.lines().count(), before.lines().last().unwrap().len() + 1);
        fs::write(copy.join(path), text.replacen(right, &wrong.replace('^', ""), 1)).unwrap();
        let (built, said) = tree.build();
        assert!(!built && said.contains(&place), "{place}\n{said}");
        fs::write(copy.join(path), text).unwrap();
    }
}
