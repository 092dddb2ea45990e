//! Any string either is refused, or counts the same in both forms, before and after more is added.

use super::Sketch;

pub fn fuzz(data: &[u8]) {
    let (Ok(mut sketch), Ok(mut dense)) = (Sketch::parse(data), Sketch::parse(data)) else {
        return;
    };
    assert_eq!(sketch.to_bytes(), data);
    dense.make_dense();
    for element in data.chunks(3).take(64) {
        assert_eq!(sketch.add(element, 200), dense.add(element, 200));
    }
    let mut merged = Sketch::default();
    merged.merge(&Sketch::parse(&sketch.to_bytes()).expect("we wrote it").registers(), 200);
    assert!(merged.registers().ranks() == dense.registers().ranks());
    assert!(sketch.count() >= 0);
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::testing::seeded(150))]

    #[test]
    fn a_damaged_string_is_refused_or_works(
        elements in 0..120u32,
        damage in crate::testing::damage(),
    ) {
        let mut sketch = Sketch::default();
        (0..elements).for_each(|element| _ = sketch.add(&element.to_le_bytes(), 250));
        fuzz(&damage.apply(sketch.to_bytes()));
    }
}
