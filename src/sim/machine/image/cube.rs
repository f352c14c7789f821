//! The faces of a cube map, as Vulkan's specification orients them.

pub(super) const FACES: i64 = 6;

/// For each face, the axis and the sign of a direction that go across it, and down it.
const FRAMES: [[(usize, f32); 2]; FACES as usize] = [
    [(2, -1.0), (1, -1.0)],
    [(2, 1.0), (1, -1.0)],
    [(0, 1.0), (2, 1.0)],
    [(0, 1.0), (2, -1.0)],
    [(0, 1.0), (1, -1.0)],
    [(0, -1.0), (1, -1.0)],
];

/// At an edge, the later axis wins.
pub(super) fn face_of(direction: [f32; 3]) -> usize {
    let axis = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(0);
    2 * axis + usize::from(direction[axis] < 0.0)
}

/// Where a direction meets the plane of a face, which reaches from 0 to 1.
pub(super) fn project(face: usize, direction: [f32; 3]) -> [f32; 2] {
    FRAMES[face].map(|(axis, sign)| 0.5 * sign * direction[axis] / direction[face / 2].abs() + 0.5)
}

/// A texel that is one past the edge of its face is on the next face.
pub(super) fn fold([x, y, layer]: [i64; 3], side: u32) -> [i64; 3] {
    let (face, last) = ((layer % FACES) as usize, i64::from(side) - 1);
    if [x, y].iter().all(|at| (0..=last).contains(at)) {
        return [x, y, layer];
    }
    let mut direction = [0.0; 3];
    direction[face / 2] = if face % 2 == 0 { 1.0 } else { -1.0 };
    for ((axis, sign), at) in FRAMES[face].into_iter().zip([x, y]) {
        direction[axis] = sign * ((2 * at + 1) as f32 / side as f32 - 1.0);
    }
    let next = face_of(direction);
    let [x, y] = project(next, direction).map(|along| ((along * side as f32) as i64).clamp(0, last));
    [x, y, layer - face as i64 + next as i64]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faces_meet_at_their_edges() {
        // Right of +x is -z, above +z is +y, and above +x is the right edge of +y, from its far end on.
        assert_eq!(fold([4, 1, 0], 4), [0, 1, 5]);
        assert_eq!(fold([1, -1, 10], 4), [1, 3, 8]);
        assert_eq!(fold([3, -1, 0], 4), [3, 0, 2]);
        assert_eq!(project(face_of([2.0, 1.0, -1.0]), [2.0, 1.0, -1.0]), [0.75, 0.25]);
    }
}
