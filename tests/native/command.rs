//! `xegen disassemble` and `xegen verify`.

use std::fs;
use std::path::Path;

use xegen::internals::native::Zebin;

use crate::{ROOT, intel, said, simulate, xegen};

const SOURCE: &str = "kernel void one(global int *o) { for (int i = 0; i < o[1]; i++) o[get_global_id(0) * i] = i; }
kernel void two(global int *o) { while (o[get_global_id(0)]++ < o[9]) o[3] *= 3; }";

fn folder_with_binary(platform: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), SOURCE).unwrap();
    assert_eq!(
        xegen(folder.path(), &format!("compile k.cl -p {platform} --finalizer intel --emit zebin -o k.bin")).0,
        0
    );
    folder
}

#[test]
fn the_listing_assembles_whole_and_by_kernel() {
    let (folder, platform) = (folder_with_binary("dg2"), "dg2".parse().unwrap());
    let (status, listing) = xegen(folder.path(), "disassemble k.bin");
    assert!(
        status == 0 && listing.starts_with("// one, for dg2\n") && listing.contains("// two, for dg2\n"),
        "{listing}"
    );
    let binary = fs::read(folder.path().join("k.bin")).unwrap();
    let mut whole = Vec::new();
    for (name, bytes) in Zebin::read(&binary).unwrap().code().unwrap() {
        let own =
            intel::assemble(&xegen(folder.path(), &format!("disassemble k.bin --kernel {name}")).1, platform).unwrap();
        assert!(bytes.strip_prefix(&own[..]).is_some_and(|padding| padding.iter().all(|&byte| byte == 0)), "{name}");
        whole.extend(own);
    }
    assert_eq!(intel::assemble(&listing, platform).unwrap(), whole);
}

#[test]
fn a_bad_file_gets_a_message_that_names_the_cause() {
    let folder = folder_with_binary("bmg");
    let (folder, binary) = (folder.path(), fs::read(folder.path().join("k.bin")).unwrap());
    fs::write(folder.join("cut.bin"), &binary[..binary.len() / 2]).unwrap();
    fs::copy(Path::new(ROOT).join("README.md"), folder.join("text.bin")).unwrap();
    assert_eq!(xegen(folder, "ocloc compile -q -file k.cl -device bmg,dg2 -o k.ar").0, 0);
    for (arguments, words) in [
        ("cut.bin", "cut.bin: it is no zebin"),
        ("text.bin", "text.bin: it is no zebin"),
        ("k.ar", "an archive"),
        ("none.bin", "cannot read none.bin"),
        ("k.bin --kernel three", "no kernel `three`; it has: one, two"),
        ("k.bin -p skl", "no machine code for skl"),
        ("k.bin -p tgllp", "kernel `one`: at byte"),
    ] {
        let (status, said) = xegen(folder, &format!("disassemble {arguments}"));
        assert!(status == 1 && said.contains(words), "{arguments}: {said}");
    }

    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let mut damaged = binary.clone();
        (0..8).for_each(|_| damaged[rng.usize(..binary.len())] = rng.u8(..));
        fs::write(folder.join("damaged.bin"), damaged).unwrap();
        let (status, said) = xegen(folder, "disassemble damaged.bin");
        assert!(status == 0 || status == 1 && said.contains("damaged.bin: "), "{said}");
    }
}

#[test]
fn verify_names_the_kernel_the_instructions_and_the_rule() {
    let folder = folder_with_binary("bmg");
    assert_eq!(said(folder.path(), "verify k.bin"), (0, String::new()));
    assert!(simulate::patch(folder.path(), |it| it.distance += u8::from(it.distance == 1)) > 0);
    let (status, report) = said(folder.path(), "verify k.bin");
    let lines: Vec<_> = report.lines().collect();
    assert!(
        status == 1 && lines[0].starts_with("k.bin: kernel `one`: byte ") && lines[0].contains(": read_after_write: r"),
        "{report}"
    );
    assert!(
        lines[0].contains("needs a distance of at most 1 in the integer pipe") && lines[2].contains("@2"),
        "{report}"
    );
    assert_eq!(said(folder.path(), "verify k.cl").0, 2);
}
