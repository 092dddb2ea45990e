fn main() -> Result<(), lockyard::Error> {
    let port = std::env::args().nth(2).unwrap_or("6379".into());
    let yard = lockyard::Lockyard::builder().option("port", [port]).start()?;
    println!("Ready to accept connections on {}", yard.address());
    loop {
        std::thread::park();
    }
}
