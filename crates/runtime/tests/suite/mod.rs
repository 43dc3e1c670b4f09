//! What every kind of device must do alike. `inputs.txt` has the arguments that compile its kernels.

#[allow(dead_code, reason = "its `main`")]
#[path = "../../examples/basics.rs"]
mod basics;
#[allow(dead_code, reason = "its `main`")]
#[path = "../../examples/force_layout.rs"]
mod force_layout;

use std::fmt::Debug;
use std::path::Path;
use waveport_runtime::{Device, Error, ErrorKind, Pointer, Shape};

/// Defines each test, with the attribute. `$open` gives the device and the output folder.
macro_rules! tests {
    ($open:expr $(, $attribute:meta)?) => {
        $crate::suite::tests!(@each [$(#[$attribute])?] $open;
            the_layout_agrees_with_plain_rust
            the_example_kernels_are_right
            arguments_of_every_kind_arrive
            a_wrong_launch_is_refused_and_runs_nothing
            kernels_are_found_by_name_and_by_instruction
            variables_are_shared_by_a_file_s_kernels
            streams_and_events_order_work_across_threads
            buffers_keep_their_bounds
        );
    };
    (@each $attributes:tt $open:expr; $($name:ident)*) => {
        $($crate::suite::tests!(@one $attributes $open; $name);)*
    };
    (@one [$($attribute:tt)*] $open:expr; $name:ident) => {
        #[test]
        $($attribute)*
        fn $name() {
            let (device, folder) = $open;
            $crate::suite::$name(&device, &folder).unwrap();
        }
    };
}
pub(crate) use tests;

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, Error>, kind: ErrorKind, part: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(part), "{error:?} should say {part:?}");
}

pub fn the_layout_agrees_with_plain_rust(device: &Device, folder: &Path) -> Outcome {
    force_layout::run(device, folder)
}

pub fn the_example_kernels_are_right(device: &Device, folder: &Path) -> Outcome {
    basics::run(device, folder)
}

pub fn arguments_of_every_kind_arrive(device: &Device, folder: &Path) -> Outcome {
    #[derive(Clone, Copy, bytemuck::NoUninit)]
    #[repr(C)]
    struct Span(Pointer, u64);
    let (out, values) = (device.zeros::<f64>(2)?, device.upload(&[1.0f32, 2.0, 40.0, 8.0])?);
    let module = device.load(folder)?;
    let (span, mixed) = (Span(values.pointer(1)?, 2), module.kernel("mixed")?);
    mixed.launch(Shape::new(1, 1), &[&out.pointer(1)?, &3u8, &span, &true, &0.5f64, &Pointer::NULL])?;
    #[derive(Clone, Copy, bytemuck::NoUninit)]
    #[repr(C)]
    struct Place(Pointer);
    module.kernel("mark")?.launch(Shape::new(1, 1), &[&Place(out.pointer(0)?)])?;
    assert_eq!(out.download()?, [1.0, 44.5]);
    Ok(())
}

pub fn a_wrong_launch_is_refused_and_runs_nothing(device: &Device, folder: &Path) -> Outcome {
    let module = device.load(folder)?;
    let (reverse, bounded) = (module.kernel("reverse")?, module.kernel("add_offsets")?);
    let (ints, floats) = (device.upload(&[1, 2])?, device.zeros::<f32>(2)?);
    let fine = Shape::new(1, 2).with_shared_bytes(8);
    let wrong_arguments: [(&[&dyn waveport_runtime::Argument], _); 7] = [
        (&[&ints], "takes 2: argument 2 (`count`: int) is missing"),
        (&[&ints, &2, &2], "argument 3 is one too many"),
        (&[&ints, &2usize], "argument 2 (`count`: int) of `reverse` has 4 bytes, and was given 8"),
        (&[&ints, &2f32], "(`count`: int) of `reverse` is a 32-bit integer, and was given a 32-bit float"),
        (&[&ints, &ints], "(`count`: int) of `reverse` is a value"),
        (&[&7u64, &2], "argument 1 (`values`: int *) of `reverse` is a pointer"),
        (&[&floats, &2], "points to 32-bit integers, and was given a buffer of 32-bit floats"),
    ];
    for (arguments, part) in wrong_arguments {
        assert_refused(reverse.launch(fine, arguments), ErrorKind::Argument, part);
    }
    let wrong_shapes = [
        (Shape::new(0, 2), "is empty"),
        (Shape::new(1, [64, 32]), "2048 threads exceeds the 1024 that the device allows"),
        (Shape::new(1, [u32::MAX; 3]), "that the device allows"),
        (Shape::new([1, 70_000], 2), "the grid [1, 70000, 1] exceeds"),
        (fine.with_shared_bytes(device.info().max_shared_bytes + 1), "dynamic shared memory exceed"),
    ];
    for (shape, part) in wrong_shapes {
        assert_refused(reverse.launch(shape, &[&ints, &2]), ErrorKind::Shape, part);
    }
    assert_refused(
        bounded.launch(Shape::new(1, 65), &[&ints]),
        ErrorKind::Shape,
        "the 64 that its launch bounds",
    );
    assert_eq!(ints.download()?, [1, 2]);
    Ok(())
}

pub fn kernels_are_found_by_name_and_by_instruction(device: &Device, folder: &Path) -> Outcome {
    let module = device.load(folder.join("manifest.json"))?;
    let (floats, ints) = (device.upload(&[1.5f32])?, device.upload(&[1, 2, 3, 4, 5, 6, 7, 8])?);
    module.kernel("math::scale< float >")?.launch(Shape::new(1, 1), &[&floats, &3f32])?;
    module.kernel("scale<int>")?.launch(Shape::new(1, 2), &[&ints, &10])?;
    assert_refused(module.kernel("scale"), ErrorKind::Name, "several kernels `scale`: math::scale<float>");
    assert_refused(module.kernel("scale<double>"), ErrorKind::Name, "math::scale<float>, math::scale<int>");

    let instruction = module.instructions().iter().find(|it| it.kernel == "reverse").unwrap();
    assert_eq!(instruction.shape()?, Shape::new(1, 4).with_shared_bytes(32));
    module.kernel_of(instruction)?.launch(instruction.shape()?, &[&ints, &8])?;
    assert_eq!((floats.download()?, ints.download()?), (vec![4.5], vec![8, 7, 6, 5, 4, 3, 20, 10]));
    assert_refused(module.kernel("mixed")?.instruction().shape(), ErrorKind::Shape, "no launch of it");
    let mut changed = instruction.clone();
    changed.parameters.pop();
    assert_refused(module.kernel_of(&changed), ErrorKind::Name, "is not of");
    Ok(())
}

pub fn variables_are_shared_by_a_file_s_kernels(device: &Device, folder: &Path) -> Outcome {
    let module = device.load(folder)?;
    let (add, values) = (module.kernel("add_offsets")?, device.zeros::<i32>(5)?);
    module.kernel("reverse")?.variable("offsets")?.write(0, &[1, 2, 3, 4])?;
    (0..2).try_for_each(|_| add.launch(Shape::new(1, 5), &[&values]))?;
    assert_refused(add.variable::<u32>("absent"), ErrorKind::Name, "no variable `absent`");
    assert_refused(add.variable::<u64>("launches"), ErrorKind::Argument, "has 4 bytes");
    let launches = add.variable::<u32>("launches")?;
    drop((module, add));
    assert_eq!((values.download()?, launches.download()?), (vec![2, 4, 6, 8, 2], vec![2]));
    Ok(())
}

/// It also takes all the shared memory, which on NVIDIA is more than a kernel gets without asking.
pub fn streams_and_events_order_work_across_threads(device: &Device, folder: &Path) -> Outcome {
    let module = device.load(folder)?;
    let (reverse, scale) = (module.kernel("reverse")?, module.kernel("scale<int>")?);
    let count = device.info().max_shared_bytes / 4;
    let (values, streams) = (device.upload(&Vec::from_iter(0..count))?, [device.stream()?, device.stream()?]);
    let (start, shape) = (streams[0].record()?, Shape::new(1, 64).with_shared_bytes(4 * count));
    let first =
        || reverse.launch_on(&streams[0], shape, &[&values, &count]).and_then(|()| streams[0].record());
    streams[1].wait(&std::thread::scope(|scope| scope.spawn(first).join().unwrap())?)?;
    scale.launch_on(&streams[1], Shape::new(1, 1), &[&values, &2])?;
    let end = streams[1].record()?;
    assert!(!end.since(&start)?.is_zero() && start.since(&end)?.is_zero());
    streams[1].synchronize()?;
    assert!(values.download()?.into_iter().eq([2 * (count - 1)].into_iter().chain((0..count - 1).rev())));
    Ok(())
}

pub fn buffers_keep_their_bounds(device: &Device, _: &Path) -> Outcome {
    let (buffer, mut part) = (device.zeros::<u16>(4)?, [9; 2]);
    buffer.write(2, &[5, 6])?;
    buffer.read(1, &mut part)?;
    assert_eq!((part, device.upload::<u8>(&[])?.download()?), ([0, 5], vec![]));
    assert_refused(
        buffer.write(3, &[1, 2]),
        ErrorKind::Argument,
        "2 elements at 3 do not lie in a buffer of 4",
    );
    assert_refused(buffer.read(usize::MAX, &mut part), ErrorKind::Argument, "do not lie");
    for len in [1 << 50, usize::MAX] {
        assert_refused(device.zeros::<u64>(len), ErrorKind::OutOfMemory, "");
    }
    Ok(())
}
