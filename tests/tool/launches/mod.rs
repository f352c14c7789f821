//! Intel's driver as the simulator's judge. Both set up the same launches, of xegen's binaries and of IGC's.

mod capture;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rayon::prelude::*;

use self::capture::{Capture, Walker};
use crate::host::Host;
use xegen::internals::harness::{Module, dump_igc_visa, load_igc_dump};
use xegen::internals::sim::{Argument, ChannelOrder, ChannelType, Driver, ImageLayout, Launch, Range, Sampler, Setup};
use xegen::internals::tables::{Feature, Platform};
use xegen::internals::{ocloc, ocloc_compile};
use xegen::zeinfo::{self, AddrMode, ArgType, SamplerAddrMode};
use xegen::{Input, Options};

const SOURCE: &str = include_str!("kernels.cl");
const GROUPS: [u32; 3] = [5, 3, 7];
const IMAGE_SIDE: u32 = 24;

/// Each kernel, its arguments after the marker as the host spells them, and the work-groups to try.
const LAUNCHES: &[(&str, &str, &[[u32; 3]])] = &[
    ("values", "b4096 b64 v7b l35 l480 v0102030405060708", &[[4, 2, 3], [5, 3, 2]]),
    ("row", "b4096", &[[24, 1, 1], [8, 2, 1]]),
    ("plane", "b4096", &[[16, 3, 1], [6, 8, 1]]),
    ("pictures8", "i24 i24 s", &[[6, 8, 1]]),
    ("pictures16", "i24 i24 s", &[[12, 8, 1]]),
    ("pictures32", "i24 i24 s", &[[12, 12, 1], [8, 4, 1]]),
];

fn marker() -> Vec<u8> {
    (0..64u8).map(|at| at.wrapping_mul(37) ^ 0xa5).collect()
}

fn argument(word: &str) -> Argument {
    let (kind, rest) = word.split_at(1);
    let layout = ImageLayout::new([IMAGE_SIDE, IMAGE_SIDE, 1], ChannelOrder::Rgba, ChannelType::Float);
    match kind {
        "b" => Argument::Buffer(vec![0; rest.parse().unwrap()]),
        "l" => Argument::Null(rest.parse().unwrap()),
        "v" => Argument::Value(hex::decode(rest).unwrap()),
        "i" => Argument::Image(layout, vec![0; layout.bytes()]),
        _ => Argument::Sampler(Sampler { addressing: SamplerAddrMode::ClampBorder, ..Sampler::default() }),
    }
}

/// Leaves `program.bin` in the folder.
fn build(is_igc: bool, platform: Platform, folder: &Path) -> Module {
    let mut words = vec!["-cl-std=CL3.0"];
    words.extend(platform.has(Feature::Images).then_some("-DHAS_IMAGES"));
    words.extend(platform.simd_widths().contains(&8).then_some("-DHAS_SIMD8"));
    let source = folder.join("program.cl");
    fs::write(&source, SOURCE).unwrap();
    if is_igc {
        let mut command = ocloc_compile(&source, &words.join(" "), platform, folder);
        dump_igc_visa(command.args(["-stateful_address_mode", "bindful", "-exclude_ir"]), folder);
        assert!(command.output().unwrap().status.success());
        return load_igc_dump(folder, platform).unwrap();
    }
    let mut options = Options::new(platform);
    options.add_build_options(words).unwrap();
    let mut program = xegen::compile(&Input::file(source), &options).unwrap();
    fs::write(folder.join("program.bin"), program.zebin().unwrap()).unwrap();
    Module::of(program)
}

/// What the machine code adds to the payload's address before it loads the local ids: in sums, and in the message.
fn prolog_offset(folder: &Path, kernel: &str) -> usize {
    let listing = fs::read_to_string(folder.join(format!("listing/.text.{kernel}.asm"))).unwrap();
    let hex = |text: &str| usize::from_str_radix(text.split([':', ']']).next().unwrap(), 16).unwrap();
    let is_message = |line: &&str| line.contains(" load.") || line.contains(" send.");
    let sums = listing.lines().take_while(|line| !is_message(line)).filter(|line| line.contains(" add "));
    let own = listing.lines().find(is_message).unwrap().split_once("+0x").map_or(0, |it| hex(it.1));
    own + sums.map(|line| hex(line.rsplit_once("0x").unwrap().1)).sum::<usize>()
}

/// An address differs between the two, and is null in neither.
fn compare_arguments(info: &zeinfo::Kernel, simulated: &[u8], real: &[u8]) -> Result<(), String> {
    for entry in info.payload_arguments.iter().filter(|entry| entry.size > 0) {
        let [simulated, real] = [simulated, real].map(|bytes| &bytes[entry.offset as usize..][..entry.size as usize]);
        let is_address = entry.addrmode == Some(AddrMode::Stateless)
            || matches!(entry.arg_type, ArgType::BufferAddress | ArgType::PrivateBaseStateless);
        // IGC lists the private base of a kernel that has no private memory there.
        let is_unused = entry.arg_type == ArgType::PrivateBaseStateless && real.iter().all(|&byte| byte == 0);
        let agree = if is_address { real.iter().any(|&byte| byte != 0) || is_unused } else { simulated == real };
        if !agree {
            return Err(format!("{entry:?}: simulated {simulated:x?}, real {real:x?}"));
        }
    }
    Ok(())
}

/// The ids of the lanes that are on, by thread, lane and axis.
fn live_ids(info: &zeinfo::Kernel, platform: Platform, threads: &[Vec<u8>], items: u32) -> Vec<Vec<u16>> {
    let simd = info.execution_env.simd_size;
    let row_bytes = (2 * simd).max(platform.grf_bytes()) as usize;
    let item = |at: u32| {
        let id = |row: &[u8]| u16::from_le_bytes(row.as_chunks().0[(at % simd) as usize]);
        threads[(at / simd) as usize].chunks(row_bytes).map(id).collect()
    };
    (0..items).map(item).collect()
}

fn compare_local_ids(case: &Case, setup: &Setup, walker: &Walker, real: &[u8]) -> Result<(), String> {
    let (items, simd): (u32, _) = (case.local.iter().product(), case.info.execution_env.simd_size);
    let lanes = u32::MAX >> (32 - simd);
    let shape = (simd, setup.local_ids.len(), lanes >> ((simd - items % simd) % simd), setup.hardware_order);
    let real_shape = (walker.simd, walker.threads, walker.last_mask & lanes, walker.hardware_order);
    if shape != real_shape {
        return Err(format!("width, threads, last mask and order: simulated {shape:x?}, real {real_shape:x?}"));
    }
    if walker.hardware_order.is_some() {
        return Ok(());
    }
    let real: Vec<_> = real.chunks(setup.local_ids[0].len()).map(<[u8]>::to_vec).collect();
    let [simulated, real] = [&setup.local_ids, &real].map(|threads| live_ids(case.info, case.platform, threads, items));
    let is_every_item = real.iter().collect::<BTreeSet<_>>() == simulated.iter().collect();
    match setup.has_lost_ids {
        true if is_every_item => Err("the simulator loses local ids that the driver delivers".into()),
        false if simulated != real => Err(format!("local ids: simulated {simulated:?}, real {real:?}")),
        _ => Ok(()),
    }
}

struct Case<'a> {
    platform: Platform,
    driver: Driver,
    info: &'a zeinfo::Kernel,
    words: Vec<String>,
    local: [u32; 3],
}

impl Case<'_> {
    fn range(&self) -> Range {
        let offset = if self.driver == Driver::OpenCl { [100, 20, 3] } else { [0; 3] };
        let global = [0, 1, 2].map(|axis| (self.local[axis] * GROUPS[axis]).into());
        Range { dimensions: 3, global, local: Some(self.local.map(u64::from)), offset }
    }

    fn compare(&self, host: &Host, folder: &Path, setup: &Setup) -> Result<(), String> {
        let Range { global, offset, .. } = self.range();
        let sizes = [global, self.local.map(u64::from), offset].map(|[x, y, z]| format!("{x},{y},{z}")).join(" ");
        let interface = if self.driver == Driver::OpenCl { "opencl" } else { "level-zero" };
        let line = format!("{interface} program.bin {} - {sizes} {}", self.info.name, self.words.join(" "));
        let path = folder.join("capture");
        let said = host.launch(self.platform.device(), folder, &line, Some(&path));
        let file = fs::read(path).unwrap();

        let capture = Capture::new(&file);
        let walker = capture.walker(GROUPS);
        let marked = self.info.payload_arguments.iter().find(|entry| entry.arg_index == Some(0)).unwrap();
        let compare_at = |start: usize| {
            let cross_thread = [&walker.inline_data[..], &capture.read(start, setup.indirect_bytes)].concat();
            compare_arguments(self.info, &setup.cross_thread, &cross_thread)?;
            let rows = capture.read(start + setup.indirect_bytes, setup.local_ids.concat().len());
            compare_local_ids(self, setup, &walker, &rows)
        };
        let verdicts = capture.payloads(&walker, &marker(), marked.offset as usize).into_iter().map(compare_at);
        verdicts.reduce(Result::or).ok_or("the driver has written no payload")??;

        if self.platform.has(Feature::PayloadProlog) {
            let offsets = [setup.prolog_offset, prolog_offset(folder, &self.info.name)];
            if offsets != [setup.indirect_bytes; 2] {
                return Err(format!("local ids at {}: simulated and real prolog {offsets:?}", setup.indirect_bytes));
            }
        }
        // Only OpenCL tells these. It rounds the local arguments up to a kibibyte.
        if let Some([local, private]) = said.get("local_bytes").zip(said.get("private_bytes")).map(<[_; 2]>::from) {
            let [local, private]: [usize; 2] = [local, private].map(|text| text.parse().unwrap());
            let own = self.info.execution_env.slm_size as usize;
            let is_in_scratch = setup.private_bytes == 0;
            if local != own + (setup.local_bytes - own).next_multiple_of(1024)
                || !is_in_scratch && private != setup.private_bytes
            {
                let simulated = (setup.local_bytes, setup.private_bytes);
                return Err(format!("local and private memory: simulated {simulated:?}, real {:?}", (local, private)));
            }
        }
        Ok(())
    }
}

fn compare_launches(host: &Host, platform: Platform, is_igc: bool) -> Vec<Result<(), String>> {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut verdicts) = (folder.path(), Vec::new());
    let mut module = build(is_igc, platform, folder);
    ocloc().args(["disasm", "-file", "program.bin", "-dump", "listing"]).current_dir(folder).output().unwrap();
    for &(name, words, groups) in LAUNCHES {
        let Some(info) = module.info.kernel(name).cloned() else { continue };
        let words: Vec<_> =
            [format!("v{}", hex::encode(marker()))].into_iter().chain(words.split(' ').map(String::from)).collect();
        let arguments: Vec<_> = words.iter().map(|word| argument(word)).collect();
        for (&local, driver) in groups.iter().flat_map(|local| [(local, Driver::OpenCl), (local, Driver::LevelZero)]) {
            let case = Case { platform, driver, info: &info, words: words.clone(), local };
            let launch = Launch { driver, ..Launch::over(case.range()) };
            let setup = module.set_up(name, &launch, &arguments);
            let compiler = if is_igc { "IGC" } else { "xegen" };
            let verdict = setup.and_then(|setup| case.compare(host, folder, &setup));
            verdicts.push(verdict.map_err(|why| format!("{compiler}, {platform}, {driver}, {name} {local:?}: {why}")));
        }
    }
    verdicts
}

/// The suite tries one platform of each kind of payload, and `XEGEN_DRIVER_PLATFORMS` names others.
#[test]
fn the_simulator_sets_up_what_the_driver_does() {
    let names = std::env::var("XEGEN_DRIVER_PLATFORMS").unwrap_or("tgllp dg2 pvc bmg".into());
    let platforms = names.split(' ').map(|name| name.parse().unwrap());
    let jobs: Vec<(Platform, bool)> = platforms.flat_map(|platform| [(platform, true), (platform, false)]).collect();
    let host = Host::build();
    let verdicts: Vec<_> =
        jobs.par_iter().flat_map(|&(platform, is_igc)| compare_launches(&host, platform, is_igc)).collect();
    println!("{} launches", verdicts.len());
    let faults: Vec<_> = verdicts.iter().filter_map(|verdict| verdict.as_ref().err().cloned()).collect();
    assert!(verdicts.len() >= 12 * jobs.len() && faults.is_empty(), "{}", faults.join("\n"));
}
