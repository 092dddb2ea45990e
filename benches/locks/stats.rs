//! Samples and their summaries.

#[derive(Clone, Default)]
pub struct Samples(pub Vec<f64>);

/// A figure, and the range that the rounds gave.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Samples {
    /// By nearest rank: 0 is the least, and 1 the greatest.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut values = self.0.clone();
        let rank = ((values.len() as f64 * share).ceil() as usize).max(1);
        *values.select_nth_unstable_by(rank - 1, f64::total_cmp).1
    }

    pub fn least(&self) -> f64 {
        self.quantile(0.0)
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    pub fn greatest(&self) -> f64 {
        self.quantile(1.0)
    }

    /// The median of each round's own ratio, in which a slow spell of the machine cancels out.
    pub fn over(&self, other: &Samples) -> Estimate {
        let ratios: Samples = self.0.iter().zip(&other.0).map(|(a, b)| a / b).collect();
        Estimate { value: ratios.median(), low: ratios.least(), high: ratios.greatest() }
    }
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Samples(values.into_iter().collect())
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [value, low, high] = [self.value, self.low, self.high].map(figure);
        write!(f, "{value} ({low} to {high})")
    }
}

/// Two cells: one server's median, and its ratio to the first server.
pub fn beside_first(servers: &[Samples], index: usize) -> [String; 2] {
    let ratio = (index > 0).then(|| servers[index].over(&servers[0]).to_string());
    [figure(servers[index].median()), ratio.unwrap_or_default()]
}

/// Three significant digits or a whole number, with commas between the thousands.
pub fn figure(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..0.1 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => count(value.round() as usize),
    }
}

pub fn mebibytes(bytes: f64) -> String {
    figure(bytes / f64::from(1 << 20))
}

pub fn count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}
