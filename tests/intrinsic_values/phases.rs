//! The registers of a motion estimation message, which are moved as IGC's emitter moves them.

use itertools::Itertools;

use crate::case::random_words;
use crate::launch::Launch;

const PRELUDE: &str = "G int __genisa_createMessagePhases(int), __genisa_createMessagePhasesNoInit(int), __genisa_getMessagePhase(int, int);
    G void __genisa_setMessagePhase_legacy(int, int, int);
    #define FILL(message, phases, first) _Pragma(\"unroll\") for (int p = 0; p < phases; p++) __genisa_setMessagePhase_legacy(message, p, in[first + 8 * p + i])
    #define SAVE(message, phases, first) _Pragma(\"unroll\") for (int p = 0; p < phases; p++) out[first + 8 * p + i] = __genisa_getMessagePhase(message, p)\n";

#[track_caller]
fn check(declarations: &str, body: &str, lanes: u32, input: &[u32], expected: &[u32]) {
    let kernel = Launch::of(&format!(
        "{PRELUDE}{declarations}\nkernel void k(global uint *out, global uint *in) {{ int i = get_global_id(0); {body} }}"
    ))
    .with_array("in.npy", "u4", &input.len().to_string(), input.iter().copied());
    let count = expected.len();
    kernel.run(&format!(
        "-p skl --simd {lanes} --global {lanes} --arg out=zeros:uint:{count} --arg in=in.npy --save out=out.npy"
    ));
    assert_eq!(kernel.words("out.npy"), expected);
}

fn words(dwords: &[u32]) -> Vec<u32> {
    dwords.iter().flat_map(|dword| [dword & 0xffff, dword >> 16]).collect()
}

fn dwords(words: impl IntoIterator<Item = u32>) -> Vec<u32> {
    words.into_iter().tuples().map(|(low, high)| high << 16 | low).collect()
}

#[test]
fn phases_are_set_and_read_by_a_handle_or_in_a_vector() {
    let input = random_words(1, 16);
    for (form, ty) in [("", "int"), ("V", "int4")] {
        let declarations = "G T __genisa_createMessagePhases$(int), __genisa_createMessagePhasesNoInit$(int), __genisa_setMessagePhase$(T, int, int);
            G T __genisa_setMessagePhaseX$(T, int, int, short), __genisa_simdSetMessagePhase$(T, int, int, int, int, int);
            G int __genisa_getMessagePhase$(T, int), __genisa_simdGetMessagePhase$(T, int, int);
            G ushort __genisa_getMessagePhaseX$(T, int, int); G int2 __genisa_broadcastMessagePhase$(T, int, int, int);";
        let body = "T m = __genisa_simdSetMessagePhase$(__genisa_createMessagePhases$(8), 1, 2, 2, 4, in[i]);
            m = __genisa_setMessagePhaseX$(m, 2, 3, (short)77);
            out[i] = __genisa_simdGetMessagePhase$(m, 1, 2);
            T n = __genisa_setMessagePhase$(__genisa_createMessagePhasesNoInit$(8), 7, in[i]);
            int whole = __genisa_getMessagePhase$(n, 7);
            int2 pair = __genisa_broadcastMessagePhase$(n, 7, 3, 2);
            if (i < 8) out[16 + i] = whole;
            out[24] = __genisa_getMessagePhaseX$(n, 7, 5), out[25] = pair.x, out[26] = pair.y;";
        let [declarations, body] = [declarations, body]
            .map(|it| it.replace('$', form).replace("T ", &format!("{ty} ")).replace("(T,", &format!("({ty},")));
        let expected = [
            &[0, 0],
            &input[..4],
            &[0, 0, 0, 77 << 16],
            &input[8..12],
            &[0, 0],
            &input[..8],
            &[input[2] >> 16],
            &input[3..5],
        ];
        check(&declarations, &body, 16, &input, &expected.concat());
    }
}

#[test]
fn regions_are_copied_between_messages() {
    let mut input = random_words(2, 17);
    input[16] = 12;
    let declarations =
        "G void __genisa_simdMediaRegionCopy(int, int, int, int, int, int, int, int, int, int, int, int);
        G void __genisa_setMessagePhaseX_legacy(int, int, int, int);";
    let body = "int from = __genisa_createMessagePhases(2), to = __genisa_createMessagePhases(2);
        FILL(from, 2, 0);
        __genisa_simdMediaRegionCopy(to, 0, 2, 8, from, 4, 4, 2, 1, 4, 4, 16);
        __genisa_simdMediaRegionCopy(to, 32, 1, 8, from, in[16], 2, 1, 0, 2, 8, 32);
        __genisa_setMessagePhaseX_legacy(to, 1, 6, 99);
        SAVE(to, 2, 0);";
    let spread = [1, 2, 5, 6].into_iter().flat_map(|at| [input[at], 0]);
    let halves = dwords(words(&input[3..11]).into_iter().step_by(2));
    check(declarations, body, 8, &input, &spread.chain(halves).chain([0, 0, 99, 0]).collect_vec());
}

#[test]
fn a_searchs_vectors_and_distortions_are_taken_and_the_best_are_kept() {
    let input = random_words(3, 48 + 40);
    let declarations = "G void __genisa_extractMVAndSAD(int, int, int, int), __genisa_cmpSADs(int, int, int, int);";
    for (block_type, run) in [(0, 16), (1, 4), (2, 1)] {
        let body = format!(
            "int search = __genisa_createMessagePhases(6), vectors = __genisa_createMessagePhases(4), distortions = __genisa_createMessagePhases(1);
            int best = __genisa_createMessagePhases(4), least = __genisa_createMessagePhases(1);
            FILL(search, 6, 0); FILL(best, 4, 48); FILL(least, 1, 80);
            __genisa_extractMVAndSAD(vectors, distortions, search, {block_type});
            __genisa_cmpSADs(vectors, distortions, best, least);
            SAVE(vectors, 4, 0); SAVE(distortions, 1, 32); SAVE(best, 4, 40); SAVE(least, 1, 72);"
        );
        let (new, old) = ((0..16).map(|at| words(&input[40..])[at / run * run]).collect_vec(), words(&input[80..]));
        let best = (0..32).map(|at| input[at + if new[at / 2] < old[at / 2] { 8 } else { 48 }]).collect_vec();
        let least = dwords(new.iter().zip(&old).map(|(new, old)| *new.min(old)));
        check(declarations, &body, 8, &input, &[&input[8..40], &dwords(new), &best, &least].concat());
    }
}

#[test]
fn a_rectangle_of_an_image_is_read_into_phases() {
    let kernel = Launch::of(&format!(
        "{PRELUDE}G void __genisa_MediaBlockRectangleRead(int, int, int, int, int, int, int);
        kernel void k(global uint *out, read_only image2d_t image) {{
            int i = get_global_id(0), message = __genisa_createMessagePhases(2);
            __genisa_MediaBlockRectangleRead(0, 8, 1, 0, 16, 4, message);
            SAVE(message, 2, 0);
            out[16] = read_imageui(image, (int2)(1, 0)).x;
        }}"
    ))
    .with_array("image.npy", "u4", "6, 10", 0..60);
    kernel.run("-p skl --simd 8 --global 8 --arg out=zeros:uint:17 --arg image=image.npy --save out=out.npy");
    assert_eq!(kernel.words("out.npy"), (0..16).map(|at| 12 + at / 4 * 10 + at % 4).chain([1]).collect_vec());
}
