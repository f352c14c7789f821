//! The kernels in `examples/` give, through `xegen run`, what plain loops on the host give.

use std::fs;
use std::process::Command;

use half::f16;

/// A NumPy type, a shape and the elements.
struct Array(&'static str, Vec<usize>, Vec<f64>);

/// Integers from `-most` to below `most`, times `unit`.
fn random(ty: &'static str, shape: &[usize], most: i32, unit: f64) -> Array {
    let mut rng = fastrand::Rng::with_seed(shape[0] as u64 + most as u64);
    Array(ty, shape.to_vec(), (0..shape.iter().product()).map(|_| f64::from(rng.i32(-most..most)) * unit).collect())
}

fn zeros(ty: &'static str, shape: &[usize]) -> Array {
    Array(ty, shape.to_vec(), vec![0.0; shape.iter().product()])
}

fn npy(Array(ty, shape, elements): &Array) -> Vec<u8> {
    let shape: String = shape.iter().map(|extent| format!("{extent},")).collect();
    let header = format!("{:117}\n", format!("{{'descr': '{ty}', 'fortran_order': False, 'shape': ({shape}), }}"));
    let encode = |&element: &f64| match *ty {
        "<f2" => f16::from_f64(element).to_le_bytes().to_vec(),
        "<f4" => (element as f32).to_le_bytes().to_vec(),
        "<i4" => (element as i32).to_le_bytes().to_vec(),
        _ => vec![element as i32 as u8],
    };
    b"\x93NUMPY\x01\x00\x76\x00".iter().copied().chain(header.bytes()).chain(elements.iter().flat_map(encode)).collect()
}

/// Runs a kernel, and compares the last array afterwards.
fn check(kernel: &str, platforms: &[&str], options: &str, arrays: &[(&str, &Array)], expected: &[f64], tolerance: f64) {
    let folder = tempfile::tempdir().unwrap();
    let (output, Array(ty, ..)) = arrays[arrays.len() - 1];
    for platform in platforms {
        let xegen = |words: &[&str]| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_xegen"));
            command.args(words).args(["-p", platform]).current_dir(&folder);
            command
        };
        let source = format!("{}/examples/{kernel}.cl", env!("CARGO_MANIFEST_DIR"));
        assert!(
            xegen(&["compile", &source, "-cl-std=CL3.0", "--emit", "llvm", "-o", "k.ll"]).status().unwrap().success()
        );
        let mut command = xegen(&["run", "k.ll", "--kernel", kernel, "--save", &format!("{output}=saved.npy")]);
        for (name, array) in arrays {
            fs::write(folder.path().join(format!("{name}.npy")), npy(array)).unwrap();
            command.args(["--arg", &format!("{name}={name}.npy")]);
        }
        let run = command.args(options.split(' ')).output().unwrap();
        assert!(run.status.success(), "{kernel} on {platform}: {}", String::from_utf8_lossy(&run.stderr));
        let saved = fs::read(folder.path().join("saved.npy")).unwrap();
        for (index, (&word, wanted)) in
            saved[saved.len() - 4 * expected.len()..].as_chunks().0.iter().zip(expected).enumerate()
        {
            let found =
                if *ty == "<f4" { f32::from_le_bytes(word).into() } else { f64::from(i32::from_le_bytes(word)) };
            assert!(
                (found - wanted).abs() <= tolerance,
                "{kernel} on {platform}: element {index} is {found}, not {wanted}"
            );
        }
    }
}

fn product(Array(_, a_shape, a): &Array, Array(_, b_shape, b): &Array) -> Vec<f64> {
    let (depth, columns) = (b_shape[0], b_shape[1]);
    (0..a_shape[0] * columns)
        .map(|at| (0..depth).map(|k| a[at / columns * depth + k] * b[k * columns + at % columns]).sum())
        .collect()
}

#[test]
fn gemm() {
    let (a, b) = (random("<f2", &[40, 72], 64, 0.125), random("<f2", &[72, 80], 64, 0.125));
    let options = "--global 48,2 --local 16,1 --arg m=40 --arg n=80 --arg k=72";
    check(
        "gemm",
        &["pvc", "bmg"],
        options,
        &[("a", &a), ("b", &b), ("c", &zeros("<f4", &[40, 80]))],
        &product(&a, &b),
        0.0,
    );
}

#[test]
fn gemm_int8() {
    let (a, b) = (random("|i1", &[16, 80], 128, 1.0), random("|i1", &[80, 64], 128, 1.0));
    let options = "--global 64,2 --local 16,1 --arg m=16 --arg n=64 --arg k=80";
    check(
        "gemm_int8",
        &["bmg"],
        options,
        &[("a", &a), ("b", &b), ("c", &zeros("<i4", &[16, 64]))],
        &product(&a, &b),
        0.0,
    );
}

#[test]
fn attention() {
    let [q, k, v] = [(16, 32), (40, 32), (40, 33)].map(|(rows, most)| random("<f2", &[rows, 64], most, 0.0625));
    let softmax = |query: &[f64]| {
        let weights: Vec<_> =
            k.2.chunks(64).map(|key| (key.iter().zip(query).map(|(a, b)| a * b).sum::<f64>() / 8.0).exp()).collect();
        weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect::<Vec<_>>()
    };
    let expected = product(&Array("<f4", vec![16, 40], q.2.chunks(64).flat_map(softmax).collect()), &v);
    let options = "--global 16,2 --local 16,1 --arg queries=16 --arg keys=40 --arg scale=0.125";
    check(
        "attention",
        &["bmg"],
        options,
        &[("q", &q), ("k", &k), ("v", &v), ("out", &zeros("<f4", &[16, 64]))],
        &expected,
        2e-3,
    );
}

#[test]
fn reduce_scan_and_histogram() {
    let (x, platforms) = (random("<i4", &[1000], 1000, 1.0), ["tgllp", "bmg"]);
    let sums: Vec<f64> = (1..=1000).map(|end| x.2[..end].iter().sum()).collect();
    let spread = "--global 240 --local 80 --arg count=1000";
    check("reduce", &platforms, spread, &[("x", &x), ("total", &zeros("<i4", &[1]))], &sums[999..], 0.0);
    check(
        "scan",
        &platforms,
        "--global 80 --local 80 --arg count=1000",
        &[("x", &x), ("sums", &zeros("<i4", &[1000]))],
        &sums,
        0.0,
    );

    let bytes = random("|u1", &[1000], 128, 1.0);
    let bins: Vec<_> =
        (0..=255).map(|bin| bytes.2.iter().filter(|&&byte| byte as i32 as u8 == bin).count() as f64).collect();
    check("histogram", &platforms, spread, &[("bytes", &bytes), ("bins", &zeros("<i4", &[256]))], &bins, 0.0);
}

#[test]
fn blur() {
    let image = random("<f4", &[12, 20, 4], 100, 1.0);
    let blurred = |at: i32| {
        let texel = |dy: i32, dx: i32| {
            image.2[((at / 80 + dy).clamp(0, 11) * 80 + (at / 4 % 20 + dx).clamp(0, 19) * 4 + at % 4) as usize]
        };
        (-1..=1)
            .flat_map(|dy| (-1..=1).map(move |dx| texel(dy, dx) * f64::from((2 - dy * dy) * (2 - dx * dx)) / 16.0))
            .sum()
    };
    let expected: Vec<f64> = (0..12 * 20 * 4).map(blurred).collect();
    check(
        "blur",
        &["tgllp", "bmg"],
        "--global 20,12",
        &[("in", &image), ("out", &zeros("<f4", &[12, 20, 4]))],
        &expected,
        0.0,
    );
}
