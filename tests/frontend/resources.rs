//! Images and samplers that are chosen at run time.

use crate::support::Program;

/// Three images of 2, 3 and 4 texels, whose values count up from 10, 20 and 30; and a sampler that clamps to the edge.
fn launch(program: &mut Program, expected: impl Fn(usize) -> usize) -> &mut Program {
    program.launch("k", 24, 24).expect((0..24).map(|item| expected(item) as f32));
    for index in 1..4 {
        let texels: Vec<_> = (0..=index).map(|texel| (10 * index + texel).to_string()).collect();
        program.line(&format!(
            "arg_in: {index} image float {} image_type 2d image_width {} image_height 1 image_channel_order R \
             image_channel_data_type FLOAT",
            texels.join(" "),
            index + 1
        ));
    }
    program.line("arg_in: 4 sampler normalized_coords 0 addressing_mode CLAMP_TO_EDGE filter_mode NEAREST")
}

const TARGETS: &[&str] = &["tgllp", "dg2", "bmg"];

#[test]
fn each_work_item_reads_its_own_image_with_its_own_sampler() {
    let mut program = Program::opencl(
        "__attribute__((noinline)) float inner(image2d_t image, sampler_t with) {
            return read_imagef(image, with, (float2)(2.5f, 0)).x + 100 * get_image_width(image);
        }
        kernel void k(global float *out, image2d_t a, image2d_t b, image2d_t c, sampler_t edge) {
            sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            int i = get_global_id(0);
            out[i] = i & 1 ? inner(i % 3 == 0 ? a : i % 3 == 1 ? b : c, i & 2 ? edge : border) : inner(a, edge);
        }",
    );
    let expected = |item: usize| match (item & 1, item % 3, item & 2) {
        (1, 0, 0) => 200,
        (0, ..) | (_, 0, _) => 211,
        (_, image, _) => 100 * (image + 2) + 10 * (image + 1) + 2,
    };
    launch(&mut program, expected).passes_on(TARGETS);
}

#[test]
fn images_rotate_through_a_loop_and_through_memory() {
    let text = "define internal I @pick(ptr %table, i64 %index) noinline {
            %place = getelementptr I, ptr %table, i64 %index
            %image = load I, ptr %place
            ret I %image
        }
        define internal float @first(I %image) noinline {
            %texel = call <4 x float> @_Z11read_imagef14ocl_image2d_roDv2_i(I %image, <2 x i32> zeroinitializer)
            %red = extractelement <4 x float> %texel, i32 0
            ret float %red
        }
        define internal float @second(ptr %table, i64 %index) noinline {
            %image = call I @pick(ptr %table, i64 %index)
            %red = call float @first(I %image)
            ret float %red
        }
        define spir_kernel void @k(ptr addrspace(1) %out, I %a, I %b, I %c, target(\"spirv.Sampler\") %edge) {
        entry:
            %i = call i64 @_Z13get_global_idj(i32 0)
            %table = alloca [2 x I]
            br label %loop
        loop:
            %n = phi i64 [0, %entry], [%next, %loop]
            %x = phi I [%a, %entry], [%y, %loop]
            %y = phi I [%b, %entry], [%z, %loop]
            %z = phi I [%c, %entry], [%x, %loop]
            %sum = phi float [0.0, %entry], [%more, %loop]
            %red = call float @first(I %x)
            %more = fadd float %sum, %red
            %next = add i64 %n, 1
            %again = icmp ult i64 %n, %i
            br i1 %again, label %loop, label %done
        done:
            store I %y, ptr %table
            %other = getelementptr I, ptr %table, i64 1
            store I %c, ptr %other
            %index = and i64 %i, 1
            %last = call float @second(ptr %table, i64 %index)
            %total = call float @llvm.fma.f32(float %last, float 1000.0, float %more)
            %place = getelementptr float, ptr addrspace(1) %out, i64 %i
            store float %total, ptr addrspace(1) %place
            ret void
        }
        declare i64 @_Z13get_global_idj(i32)
        declare <4 x float> @_Z11read_imagef14ocl_image2d_roDv2_i(I, <2 x i32>)";
    let text = text.replace('I', "target(\"spirv.Image\", void, 1, 0, 0, 0, 0, 0, 0)");
    // Intel's driver keeps only a binary whose images are bound.
    let options = xegen::Options::new(xegen::Platform::from_name("bmg").unwrap());
    assert!(!xegen::compile(&xegen::Input::memory("k.ll", &*text), &options).unwrap().ze_info().contains("bindless"));
    let mut program = Program::llvm(text);
    let red = |turn: usize| 10 * (turn % 3 + 1);
    let expected = |item| (0..=item).map(red).sum::<usize>() + 1000 * if item % 2 == 0 { red(item + 1) } else { 30 };
    launch(&mut program, expected).passes_on(TARGETS);
}

#[test]
fn writes_go_to_the_chosen_image() {
    let mut program = Program::opencl(
        "kernel void k(write_only image2d_t even, write_only image2d_t odd) {
            int i = get_global_id(0);
            write_imagei(i & 1 ? odd : even, (int2)(i / 2, 0), (int4)(i * i));
        }",
    );
    program.launch("k", 6, 6);
    for (index, texels) in ["0 4 16", "1 9 25"].into_iter().enumerate() {
        program.line(&format!(
            "arg_out: {index} image int {texels} image_type 2d image_width 3 image_height 1 image_channel_order R \
             image_channel_data_type SIGNED_INT32"
        ));
    }
    program.passes_on(TARGETS);
}
