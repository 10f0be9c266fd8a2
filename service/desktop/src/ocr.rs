//! Reading texts from pixels. Each system's engine gives words; lines and matches are made of those here.

#[cfg(not(any(target_os = "macos", windows)))]
mod ink;
#[cfg(not(any(target_os = "macos", windows)))]
mod tesseract;
#[cfg(target_os = "macos")]
mod vision;
#[cfg(windows)]
mod winrt;

use image::RgbImage;
use touchline_engine::{driver::TextBox, model::Rect};
use touchline_proto::Result;

#[cfg(not(any(target_os = "macos", windows)))]
use self::tesseract::words;
#[cfg(target_os = "macos")]
use self::vision::words;
#[cfg(windows)]
use self::winrt::words;

/// Words that are further apart than this many of their heights are not one phrase.
const WORD_GAP: f64 = 0.9;

/// What was read of one picture.
#[derive(Debug, Default)]
pub struct Reading {
    /// Each phrase is its words. An engine may read a place in more than one way.
    phrases: Vec<Vec<TextBox>>,
}

/// `area` is what the picture shows of the screen.
pub async fn read(picture: RgbImage, area: Rect) -> Result<Reading> {
    let unit = area.width / f64::from(picture.width());
    let on_screen = |word: TextBox| {
        let Rect { x, y, width, height } = word.bounds;
        TextBox {
            bounds: Rect { x: area.x + x * unit, y: area.y + y * unit, width: width * unit, height: height * unit },
            ..word
        }
    };
    Ok(Reading::new(words(picture).await?.into_iter().map(|line| line.into_iter().map(on_screen).collect())))
}

fn joined(words: &[TextBox]) -> TextBox {
    TextBox {
        text: words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "),
        bounds: words.iter().map(|word| word.bounds).reduce(Rect::union).unwrap_or_default(),
        confidence: words.iter().map(|word| word.confidence).fold(1.0, f64::min),
    }
}

/// Spaces are where OCR is least sure, and it cannot tell these marks apart.
fn gist(text: &str) -> String {
    let plain =
        text.replace('…', "...").replace(['‘', '’'], "'").replace(['“', '”'], "\"").replace(['–', '—', '−'], "-");
    plain.split_whitespace().collect()
}

/// Of those that are in one place, the first.
fn distinct(all: impl IntoIterator<Item = TextBox>) -> Vec<TextBox> {
    let mut kept = Vec::<TextBox>::new();
    for one in all {
        if !kept
            .iter()
            .any(|other| other.bounds.contains(one.bounds.centre()) || one.bounds.contains(other.bounds.centre()))
        {
            kept.push(one);
        }
    }
    kept
}

fn in_reading_order(mut all: Vec<TextBox>) -> Vec<TextBox> {
    all.sort_by(|one, other| one.bounds.centre().y.total_cmp(&other.bounds.centre().y));
    let is_same_row =
        |one: &TextBox, next: &TextBox| next.bounds.centre().y - one.bounds.centre().y < one.bounds.height / 2.0;
    all.chunk_by_mut(is_same_row).for_each(|row| row.sort_by(|one, other| one.bounds.x.total_cmp(&other.bounds.x)));
    all
}

fn most_confident(mut all: Vec<TextBox>) -> Vec<TextBox> {
    all.sort_by(|one, other| other.confidence.total_cmp(&one.confidence));
    in_reading_order(distinct(all))
}

impl Reading {
    fn new(lines: impl IntoIterator<Item = Vec<TextBox>>) -> Self {
        let is_near = |one: &TextBox, next: &TextBox| {
            next.bounds.x - one.bounds.x - one.bounds.width <= WORD_GAP * one.bounds.height.max(next.bounds.height)
        };
        let split = |line: Vec<TextBox>| line.chunk_by(is_near).map(<[_]>::to_vec).collect::<Vec<_>>();
        Self { phrases: lines.into_iter().flat_map(split).collect() }
    }

    /// The best reading of each place.
    pub fn phrases(&self) -> Vec<TextBox> {
        let mut all: Vec<_> = self.phrases.iter().collect();
        let weight =
            |words: &[TextBox]| words.iter().map(|word| word.confidence.powi(2) * word.text.len() as f64).sum::<f64>();
        all.sort_by(|one, other| weight(other).total_cmp(&weight(one)));
        in_reading_order(distinct(all.into_iter().map(|words| joined(words))))
    }

    /// The shortest runs of words that have `part` in them, each with whether it stands alone.
    fn runs(&self, part: &str) -> impl Iterator<Item = (TextBox, bool)> {
        let part = gist(part).to_lowercase();
        self.phrases.iter().flat_map(move |words| {
            let gists: Vec<_> = words.iter().map(|word| gist(&word.text).to_lowercase()).collect();
            let word_at = |offset: usize| (1..gists.len()).take_while(|count| gists[..*count].concat().len() <= offset).count();
            // An icon, a check box or a border beside a label is read as a mark, or before it also as a letter.
            let is_mark = |word: &String| !word.contains(char::is_alphanumeric);
            let run = |(start, found): (usize, &str)| {
                let (first, last) = (word_at(start), word_at(start + found.len() - 1));
                let is_icon = matches!(&gists[..first], [only] if only.chars().filter(|c| c.is_alphanumeric()).count() == 1 && !only.contains(char::is_numeric));
                (joined(&words[first..=last]), (is_icon || gists[..first].iter().all(is_mark)) && gists[last + 1..].iter().all(is_mark))
            };
            gists.concat().match_indices(&part).filter(|(_, found)| !found.is_empty()).map(run).collect::<Vec<_>>()
        })
    }

    /// In any case.
    pub fn containing(&self, part: &str) -> Vec<TextBox> {
        most_confident(self.runs(part).map(|(run, _)| run).collect())
    }

    /// Where that text stands alone, and not in a sentence. In another case only if it is nowhere in its own.
    pub fn saying(&self, text: &str) -> Vec<TextBox> {
        let is_whole = |run: &TextBox| gist(&run.text).to_lowercase() == gist(text).to_lowercase();
        let alone = self.runs(text).filter(|(run, is_alone)| *is_alone && is_whole(run)).map(|(run, _)| run);
        let (exact, others): (Vec<_>, Vec<_>) = alone.partition(|run| gist(&run.text) == gist(text));
        most_confident(if exact.is_empty() { others } else { exact })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::rect;

    /// Each character is 10 wide and 16 high.
    fn reading(rows: &[&str]) -> Reading {
        let line = |(row, text): (usize, &&str)| {
            let word = |word: &str| {
                let column = text[..word.as_ptr().addr() - text.as_ptr().addr()].chars().count();
                let bounds = rect(column as f64 * 10.0, row as f64 * 20.0, word.chars().count() as f64 * 10.0, 16.0);
                TextBox { text: word.into(), bounds, confidence: 0.9 }
            };
            text.split_whitespace().map(word).collect()
        };
        Reading::new(rows.iter().enumerate().map(line))
    }

    fn corners(found: Vec<TextBox>) -> Vec<(f64, f64)> {
        found.into_iter().map(|it| (it.bounds.x, it.bounds.y)).collect()
    }

    #[test]
    fn a_label_wins_over_the_same_word_in_a_sentence() {
        let dialog = reading(&["Save the changes?", "Cancel   Save   Save as…"]);
        assert_eq!(corners(dialog.saying("Save")), [(90.0, 20.0)]);
        assert_eq!(corners(dialog.saying("save as...")), [(160.0, 20.0)]);
        assert_eq!(corners(dialog.containing("sav")), [(0.0, 0.0), (90.0, 20.0), (160.0, 20.0)]);
        assert_eq!((dialog.saying("Sav"), dialog.saying("changes?")), (vec![], vec![]));
        assert_eq!(dialog.containing("Cancel Save"), []);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_run_of_words_is_found_where_it_is(words in prop::collection::vec("[a-zİß日…]{1,4}", 1..6), from in 0..6usize) {
            let part = words[from % words.len()..].join(" ");
            let found = reading(&[&words.join(" ")]).containing(&part);
            prop_assert!(!found.is_empty());
            prop_assert!(found.iter().all(|it| gist(&it.text).to_lowercase().contains(&gist(&part).to_lowercase())));
        }
    }
}
