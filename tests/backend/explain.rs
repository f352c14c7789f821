//! `xegen explain`, the warnings, and the choice of width and registers.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::Value;

use crate::support::{xegen_in, xegen_on};

const SOURCE: &str = "kernel void k(global int *out, int n) {
    int sum = 0; /* <script>document.title = 'taken'</script> */ int i = get_global_id(0);
    for (int step = 0; step < i; step++) sum += out[step] / n;
    out[i] = sum;
}";

/// A kernel that keeps `count` floats of each lane live through a loop.
fn crowded(count: usize) -> String {
    format!(
        "kernel void k(global float *p, int n) {{
            float x[{count}];
            #pragma unroll
            for (int k = 0; k < {count}; k++) x[k] = p[get_global_id(0) + k * n];
            while (n--) {{
                #pragma unroll
                for (int k = 0; k < {count}; k++) x[k] = x[k] * x[(k + 1) % {count}] + 1;
            }}
            float sum = 0;
            #pragma unroll
            for (int k = 0; k < {count}; k++) sum += x[k];
            p[get_global_id(0)] = sum;
        }}"
    )
}

/// The kernel's entry in the report, and the messages.
fn compiled(source: &str, arguments: &str) -> (Value, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), source).unwrap();
    let outcome = xegen_in(folder.path(), &format!("compile k.cl -o out --report report.json {arguments}"));
    assert_eq!(outcome.status, 0, "{}", outcome.messages);
    let report: Value = serde_json::from_slice(&std::fs::read(folder.path().join("report.json")).unwrap()).unwrap();
    (report["kernels"][0].clone(), outcome.messages)
}

#[test]
fn the_width_follows_the_register_pressure() {
    for (count, platform, simd) in [(8, "bmg", 32), (80, "bmg", 16), (40, "dg2", 16), (80, "dg2", 8)] {
        assert_eq!(compiled(&crowded(count), &format!("-p {platform}")).0["simd"], simd, "{count} on {platform}");
    }
}

#[test]
fn a_spill_is_explained_and_more_registers_cure_it() {
    let (kernel, messages) = compiled(&crowded(150), "-p bmg --emit asm");
    assert!(kernel["native"]["spill_bytes"].as_u64().unwrap() > 0);
    for words in ["spills", "values for `x`", "made at k.cl:", "`--grf 256` should cure it"] {
        assert!(messages.contains(words), "no `{words}` in {messages}");
    }
    let (kernel, messages) = compiled(&crowded(150), "-p bmg --emit asm --grf auto");
    assert_eq!((&kernel["native"]["spill_bytes"], &kernel["native"]["grf"], &*messages), (&0.into(), &256.into(), ""));
    xegen_on("k.cl", SOURCE, "compile k.cl -p tgllp --grf 256").failed_with(2, &["tgllp", "256"]);
}

#[test]
fn likely_faults_are_warned_of() {
    let barrier = |condition| {
        format!("kernel void k(global int *p) {{\n if ({condition} < p[0]) barrier(CLK_GLOBAL_MEM_FENCE);\n}}")
    };
    let messages = compiled(&barrier("get_local_id(0)"), "-p bmg").1;
    assert!(messages.contains("this barrier") && messages.contains("k.cl:2"), "{messages}");
    assert_eq!(compiled(&barrier("get_group_id(0)"), "-p bmg").1, "");
    assert_eq!(compiled(&barrier("get_local_id(0)"), "-p bmg -w").1, "");

    let array = "kernel void k(global int *p) { int big[5000]; big[p[0]] = 1; big[p[1]] = 2; p[2] = big[p[3]]; }";
    assert!(compiled(array, "-p bmg").1.contains("20000 bytes for each work-item"));
    let large = "__attribute__((reqd_work_group_size(64, 64, 1))) kernel void k() {}";
    assert!(compiled(large, "-p bmg").1.contains("work-groups of 4096 work-items"));

    let block = |pitch| {
        format!(
            "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global ushort *p) {{
                ushort rows[8];
                intel_sub_group_2d_block_read_16b_8r16x1c(p, 64, 8, {pitch}, (int2)0, rows);
                p[get_global_id(0)] = rows[3];
            }}"
        )
    };
    assert!(compiled(&block(72), "-p bmg").1.contains("a pitch of 72 bytes"));
    assert!(compiled(&block(80).replace("p, 64,", "p, 30,"), "-p bmg").1.contains("is 30 bytes wide"));
    assert_eq!(compiled(&block(80), "-p bmg").1, "");
}

#[test]
fn the_text_names_reasons_and_rules_that_exist() {
    let text = xegen_on("k.cl", SOURCE, "explain k.cl -p bmg").succeeded();
    for words in
        ["SIMD32, widest that fits", "live at the peak", "local_id.0 is the work-item's own", "k.cl:4  out[i] = sum;"]
    {
        assert!(text.contains(words), "no `{words}` in {text}");
    }
    let division = text.lines().find(|line| line.contains("umulh(")).unwrap();
    let places = division.split('[').skip(1).map(|place| place.trim_end_matches([']', ' ']).split_once(':').unwrap());
    let heads = places.map(|(file, line)| {
        let definitions = std::fs::read_to_string(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        definitions.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap().split('<').next().unwrap().to_owned()
    });
    assert_eq!(heads.collect::<Vec<_>>(), ["expand sdiv", "rule umulh"]);
}

#[test]
fn the_page_links_its_columns_in_a_browser() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), SOURCE).unwrap();
    xegen_in(folder.path(), "explain k.cl -p bmg --html page.html").succeeded();
    let page = folder.path().join("page.html");
    let probe = "<script>
        [...document.querySelectorAll('.source tr')].find(row => row.textContent.includes('out[i] = sum')).click();
        const chosen = [...document.querySelectorAll('.code .chosen')].map(row => row.textContent).join();
        const facts = [document.title, chosen.includes('lsc_store'), chosen.includes('lsc_load'),
            document.querySelector('.pressure').getBoundingClientRect().height > 0,
            document.querySelector('.source').textContent.includes('<script>document')];
        document.body.textContent = 'facts: ' + facts.join(' ');
    </script></body>";
    std::fs::write(&page, std::fs::read_to_string(&page).unwrap().replace("</body>", probe)).unwrap();

    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args(["--disable-component-update", "--disable-sync", "--dump-dom"]);
    browser.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    // Chromium's sandbox does not start for root.
    browser.args((page.metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let shown = String::from_utf8(browser.arg(&page).output().expect("chromium is installed").stdout).unwrap();
    assert!(shown.contains("facts: k.cl on bmg true false true true"), "{shown}");
}
