//! The library, as another program uses it.

use xegen::{ErrorKind, Input, Options, Platform};

#[test]
fn threads_compile_side_by_side_with_their_own_options() {
    let compile = |(index, platform): (usize, Platform)| {
        let mut options = Options::new(platform);
        options.add_build_options([format!("-DVALUE={}", 1000 + index)]).unwrap();
        let input = Input::memory("k.cl", "kernel void k(global float *x) { *x = exp(*x) * VALUE; }");
        xegen::compile(&input, &options).unwrap().visa("k").unwrap().to_owned()
    };
    let jobs = || Platform::all().take(4).enumerate();
    let together: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = jobs().map(|job| scope.spawn(move || compile(job))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(together, jobs().map(compile).collect::<Vec<_>>());
}

#[test]
fn every_thread_of_rayons_pool_may_compile() {
    let (finished, results) = std::sync::mpsc::channel();
    let compile = |_: rayon::BroadcastContext| {
        let input = Input::memory("k.cl", "kernel void a(global int *x) { *x = 1; } kernel void b() {}");
        xegen::compile(&input, &Options::new(Platform::from_name("bmg").unwrap())).unwrap().kernel_names().count()
    };
    std::thread::spawn(move || finished.send(rayon::broadcast(compile)));
    let counts = results.recv_timeout(std::time::Duration::from_secs(600)).expect("the threads wait for each other");
    assert!(counts.iter().all(|&count| count == 2));
}

#[test]
fn errors_have_a_kind_and_a_place() {
    let options = Options::new(Platform::from_name("bmg").unwrap());
    for (input, kind, line) in [
        (Input::memory("k.cl", "\nkernel void k() { x; }"), ErrorKind::Input, Some(2)),
        (Input::memory("k.cl", "void f();\nkernel void k() {\nf(); }"), ErrorKind::Unsupported, Some(3)),
        (Input::file("/nowhere/k.cl"), ErrorKind::Io, None),
    ] {
        let error = xegen::compile(&input, &options).err().unwrap();
        assert_eq!((error.kind, error.place.map(|place| place.line)), (kind, line));
    }
}
