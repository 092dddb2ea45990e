//! Strings as arrays of bits. Bit 0 is the highest bit of the first byte.

mod bits;
mod combine;
mod field;
mod offset;
