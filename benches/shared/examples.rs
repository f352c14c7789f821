//! A launch of each kernel in `examples/`.

/// No example's work depends on its data.
pub const EXAMPLES: [(&str, &str); 8] = [
    (
        "attention",
        "--global 16,8 --local 16,1 q=zeros:half:4096 k=zeros:half:8192 v=zeros:half:8192 out=zeros:float:4096 queries=64 keys=128 scale=0.125",
    ),
    ("blur", "--global 64,64 in=zeros:float4:64x64 out=zeros:float4:64x64"),
    ("gemm", "--global 64,4 --local 16,1 a=zeros:half:32768 b=zeros:half:32768 c=zeros:float:16384 m=128 n=128 k=256"),
    (
        "gemm_int8",
        "--global 128,16 --local 16,1 a=zeros:char:32768 b=zeros:char:32768 c=zeros:int:16384 m=128 n=128 k=256",
    ),
    ("histogram", "--global 1024 --local 256 bytes=zeros:uchar:16384 bins=zeros:int:256 count=16384"),
    ("reduce", "--global 1024 --local 256 x=zeros:int:16384 total=zeros:int:1 count=16384"),
    ("saxpy", "--global 4096 a=2 x=zeros:float:4096 y=zeros:float:4096"),
    ("scan", "--global 256 --local 256 x=zeros:int:16384 sums=zeros:int:16384 count=16384"),
];

/// The arguments of `xegen` that run an example, without a platform.
pub fn command(kernel: &str, launch: &str) -> Vec<String> {
    let start = ["run".into(), source(kernel), format!("--kernel={kernel}"), "--options=-cl-std=CL3.0".into()];
    start.into_iter().chain(words(launch)).collect()
}

/// As arguments of `xegen run`.
pub fn words(launch: &str) -> impl Iterator<Item = String> {
    launch.split(' ').map(|word| if word.contains('=') { format!("--arg={word}") } else { word.into() })
}

pub fn source(kernel: &str) -> String {
    format!("{}/examples/{kernel}.cl", env!("CARGO_MANIFEST_DIR"))
}
