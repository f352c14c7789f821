//! `xegen run`.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::simulate::{Progress, Simulation};
use super::{Failure, failure, output};
use crate::harness::{Counts, Inputs, Module, Source, target_file};
use crate::sim::{Launch, Range, Units, render_target};

#[derive(clap::Args)]
#[command(mut_arg("choice", |option| option.required(false).help("The GPU to compile for. A zebin names its own")))]
pub(super) struct Arguments {
    /// OpenCL C, SPIR-V, LLVM IR, or a zebin.
    input: PathBuf,
    #[command(flatten)]
    simulation: Simulation,
    /// The number of work-items.
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    global: Sizes,
    /// The size of a work-group.
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes)]
    local: Option<Sizes>,
    /// An argument: a number, a .npy file, or zeros:TYPE:COUNT.
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = assignment)]
    values: Vec<(String, String)>,
    /// The next level of an image.
    #[arg(long = "level", value_name = "NAME=FILE.npy", value_parser = assignment)]
    levels: Vec<(String, String)>,
    /// The layers of this image are the faces of cubes.
    #[arg(long = "cube", value_name = "NAME")]
    cubes: Vec<String>,
    /// Writes a buffer or an image to a file when the kernel has ended.
    #[arg(long, value_name = "NAME=FILE.npy", value_parser = assignment)]
    save: Vec<(String, String)>,
    /// Records the messages to fixed-function units, which the simulator does not execute, as JSON.
    #[arg(long, value_name = "FILE")]
    messages: Option<PathBuf>,
    /// Writes a pixel shader's render target to a file. It draws a rectangle of the global size.
    #[arg(long = "target", value_name = "N=FILE.npy", value_parser = target)]
    targets: Vec<(u32, String)>,
    /// A pixel shader's attribute: its value at the upper left corner, and its change across the width and the height.
    #[arg(long = "attribute", value_name = "N=BASE[,DX,DY]", value_parser = attribute)]
    attributes: Vec<(u32, [f32; 3])>,
    /// The rectangle faces away.
    #[arg(long)]
    back_facing: bool,
    /// The samples of each of its pixels.
    #[arg(long, value_name = "N", default_value = "1", value_parser = PossibleValuesParser::new(["1", "2", "4", "8", "16"]).try_map(|it| it.parse::<u32>()))]
    samples: u32,
}

#[derive(Clone, Copy)]
struct Sizes {
    dimensions: usize,
    extents: [u64; 3],
}

fn sizes(text: &str) -> Result<Sizes, &'static str> {
    let given =
        text.split(',').map(|size| size.trim().parse().ok().filter(|size| *size > 0)).collect::<Option<Vec<u64>>>();
    let given =
        given.filter(|given| given.len() <= 3).ok_or("expected one to three positive numbers, as in 640,480")?;
    Ok(Sizes { dimensions: given.len(), extents: std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1)) })
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

fn target(text: &str) -> Result<(u32, String), &'static str> {
    let (index, value) = assignment(text)?;
    Ok((index.parse().map_err(|_| "expected a number before the =")?, value))
}

fn attribute(text: &str) -> Result<(u32, [f32; 3]), &'static str> {
    let (index, numbers) = target(text)?;
    match numbers.split(',').map(|number| number.trim().parse()).collect::<Result<Vec<f32>, _>>().as_deref() {
        Ok(&[base]) => Ok((index, [base, 0.0, 0.0])),
        Ok(&[base, dx, dy]) => Ok((index, [base, dx, dy])),
        _ => Err("expected one number or three, as in 0=0.5,1,0"),
    }
}

pub(super) fn run(arguments: Arguments) -> Result<(), Failure> {
    let Arguments {
        input,
        mut simulation,
        global,
        local,
        values,
        levels,
        cubes,
        save,
        messages,
        targets,
        attributes,
        back_facing,
        samples,
    } = arguments;
    if local.is_some_and(|local| local.extents[global.dimensions..].iter().any(|&extent| extent != 1)) {
        return Err(Failure::Usage("--local has more dimensions than --global".into()));
    }
    let binary = simulation.take_binary(&input)?;
    let settings = simulation.settings()?;
    let target = simulation.target(&settings);
    let module = match binary {
        Some(bytes) => Module::of_binary(bytes, target.platform).map_err(|why| format!("{}: {why}", input.display())),
        None => Module::build(&Source::File(input.clone()), &simulation.compilation.words(), target)
            .map_err(|error| error.message()),
    };
    let mut module = module.map_err(Failure::Message)?;
    failure::warn(&module.warnings);
    let kernel = module.choose_kernel(settings.kernel.as_deref()).map_err(Failure::Message)?;
    let parameters = module.info.args_info(&kernel).to_vec();
    let values = Inputs::assign(&parameters, &values).map_err(Failure::Message)?;
    let mut inputs = Inputs::load(&parameters, &values).map_err(Failure::Message)?;
    levels.iter().try_for_each(|(name, value)| inputs.add_level(name, value)).map_err(Failure::Message)?;
    cubes.iter().try_for_each(|name| inputs.make_cube(name)).map_err(Failure::Message)?;
    let saved = save.iter().map(|(name, path)| Ok((inputs.savable(name)?, Path::new(path))));
    let saved = saved.collect::<Result<Vec<_>, _>>().map_err(Failure::Message)?;
    // An array may be saved over the file that it came from: that is an update.
    let is_updated = |index, array| saved.iter().any(|&(it, path)| it == index && output::is_same_file(path, array));
    let arrays = values.iter().map(Path::new).enumerate().filter(|&(index, array)| !is_updated(index, array));
    let others = levels.iter().map(|(_, path)| Path::new(path)).chain([&*input]);
    let mut files = output::Files::made_from(arrays.map(|(_, array)| array).chain(others));
    files.protect(&module.dependencies);

    let range = Range {
        dimensions: global.dimensions,
        global: global.extents,
        local: local.map(|local| local.extents),
        offset: [0; 3],
    };
    let progress = Progress::new("work-groups");
    let mut hardware = Units::default();
    (hardware.attributes, hardware.back_facing) = (attributes.into_iter().collect(), back_facing);
    hardware.sample_bits = samples.ilog2();
    let units = (messages.is_some() || !targets.is_empty()).then_some(&hardware);
    let launch = Launch { units, progress: &|total| progress.advance(total), ..target.launch(range) };
    let result = module.run(&kernel, &launch, &mut inputs.arguments);
    progress.0.finish_and_clear();
    let outcome = result.map_err(Failure::Message)?;
    output::print(&outcome.printed)?;

    let counts = Counts::default();
    module.info.kernel(&kernel).into_iter().for_each(|kernel| counts.add(&input, 0, kernel, &outcome));
    simulation.add_counts(counts, &mut files);
    for (name, path) in &save {
        files.add(Path::new(path), inputs.save(name).map_err(Failure::Message)?);
    }
    let sent = hardware.take_messages();
    for (target, path) in &targets {
        let colors = module.info.kernel(&kernel).map(|info| render_target(info, range, (&hardware, &sent), *target));
        let file = colors.transpose().and_then(|colors| target_file(colors.unwrap_or_default()));
        files.add(Path::new(path), file.map_err(Failure::Message)?);
    }
    if let Some(path) = &messages {
        let [ray_globals, ray_locals] = [0, 1].map(|index| hardware.ray_pointers.get().map(|both| both[index]));
        let record = serde_json::json!({"ray_globals": ray_globals, "ray_locals": ray_locals, "messages": sent});
        files.add(path, format!("{record}\n"));
    }
    files.commit()
}
