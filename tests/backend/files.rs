//! The vISA for each kernel in `tests/files`, and real programs from the corpus.

use std::path::Path;
use std::process::Command;

use crate::support::xegen_in;

/// A snapshot shows that output changed. `cargo insta review` accepts a change.
#[test]
fn kernels_compile_to_their_snapshots() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    for entry in std::fs::read_dir(&folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let source = std::fs::read_to_string(folder.join(&name)).unwrap();
        for platform in source.lines().next().unwrap().strip_prefix("// platforms:").unwrap().split_whitespace() {
            let visa = xegen_in(&folder, &format!("compile {name} -p {platform} --simd 16")).succeeded();
            let code: Vec<_> = visa.lines().filter(|line| !line.starts_with(".decl")).collect();
            insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
                insta::assert_snapshot!(format!("{}-{platform}", name.trim_end_matches(".cl")), code.join("\n"));
            });
        }
    }
}

fn corpus() -> String {
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tools/corpus")).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

#[test]
fn output_is_the_same_for_any_number_of_threads() {
    let compile = |jobs| {
        xegen_in(Path::new(&corpus()), &format!("compile darktable/demosaic_rcd.cl -w -p dg2 -j {jobs}")).succeeded()
    };
    let alone = compile(1);
    assert!(alone.matches(".kernel ").count() > 10);
    assert!(alone == compile(5));
}

#[test]
fn intels_finalizer_accepts_a_real_program() {
    let folder = tempfile::tempdir().unwrap();
    let line = format!(
        "compile {}/darktable/basic.cl -w -p bmg --finalizer intel --emit asm -o out --report report.json",
        corpus()
    );
    xegen_in(folder.path(), &line).succeeded();
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("report.json")).unwrap()).unwrap();
    let kernels = report["kernels"].as_array().unwrap();
    assert!(kernels.len() > 40);
    for kernel in kernels {
        assert!(kernel["native"]["instructions"].as_u64().unwrap() > 10, "{kernel}");
        assert!(folder.path().join(format!("out/{}.asm", kernel["name"].as_str().unwrap())).exists());
    }
}
