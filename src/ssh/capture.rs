//! Keeps a bounded part of what a remote program prints.

const TAIL: usize = 64 << 10;
const EXCERPT: usize = 600;

/// The end of a stream.
#[derive(Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    pub fn push(&mut self, data: &[u8]) {
        self.0.extend_from_slice(data);
        if self.0.len() > 2 * TAIL {
            self.0.drain(..self.0.len() - TAIL);
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0[self.0.len().saturating_sub(TAIL)..]).into_owned()
    }

    /// If `marker` has arrived, forgets everything so far and returns what followed it.
    pub fn take_after(&mut self, marker: &str) -> Option<Vec<u8>> {
        let at = self
            .0
            .windows(marker.len())
            .position(|window| window == marker.as_bytes())?;
        Some(std::mem::take(&mut self.0).split_off(at + marker.len()))
    }
}

/// Separates a script's output from what the login shell and sudo printed before it.
#[derive(Default)]
pub struct Preamble {
    pub text: Tail,
    pub ended: bool,
}

impl Preamble {
    /// The part of `data` that comes after `marker`.
    pub fn strip(&mut self, data: &[u8], marker: &str) -> Vec<u8> {
        if self.ended {
            return data.to_vec();
        }
        self.text.push(data);
        let rest = self.text.take_after(marker);
        self.ended = rest.is_some();
        rest.unwrap_or_default()
    }
}

/// The end of a remote text, on one line and without control characters, for use in a message.
pub fn printable(text: &str) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    line.chars()
        .skip(line.chars().count().saturating_sub(EXCERPT))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_found_wherever_the_packets_split() {
        let stream = b"motd\xffMARK\nout MARK\n";
        for size in 1..=stream.len() {
            let mut preamble = Preamble::default();
            let rest: Vec<u8> = stream
                .chunks(size)
                .flat_map(|part| preamble.strip(part, "MARK\n"))
                .collect();
            assert_eq!(rest, b"out MARK\n");
        }
    }

    #[test]
    fn a_tail_keeps_the_end() {
        let mut tail = Tail::default();
        (0..1000).for_each(|_| tail.push(&[b'x'; 1000]));
        tail.push(b"end");
        assert!(tail.0.len() <= 2 * TAIL && tail.text().ends_with("xend"));
    }
}
