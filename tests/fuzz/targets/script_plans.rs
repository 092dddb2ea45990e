#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| lockyard::fuzzing::script_plans(data));
