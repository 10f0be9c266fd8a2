//! The frames as a WebM video, through ffmpeg.

use std::{
    fs,
    io::{self, Write},
    process::{Command, Stdio},
};

use touchline_proto::{Error, Reason, clip};

use crate::{Timeline, fault::Result};

/// A longer time with no change is cut to this, and the last frame shows for as long.
const LONGEST_STILL_MS: f64 = 2000.0;

pub(super) fn write(timeline: &Timeline, out: &mut dyn Write) -> Result<()> {
    let none = || Error::invalid("the trace has no frames; record it with trace=\"full\"");
    let first = timeline.frames.first().ok_or_else(none)?;
    let frames: Vec<_> = timeline.frames.iter().filter(|frame| frame.session_id == first.session_id).collect();
    let folder = tempfile::tempdir()?;
    let mut list = String::new();
    for (place, frame) in frames.iter().enumerate() {
        let Some(jpeg) = timeline.content(frame.item.image.as_ref()) else { continue };
        fs::write(folder.path().join(format!("{place}.jpg")), jpeg)?;
        let shown_ms = frames.get(place + 1).map_or(f64::MAX, |next| next.time_ms - frame.time_ms);
        list += &format!("file {place}.jpg\nduration {:.3}\n", shown_ms.clamp(1.0, LONGEST_STILL_MS) / 1000.0);
    }
    // The last duration counts only if a file follows it.
    fs::write(folder.path().join("list"), format!("{list}file {}.jpg\n", frames.len() - 1))?;
    let sizes = frames.iter().filter_map(|frame| frame.item.size);
    let (width, height) = sizes.fold((2, 2), |(width, height), size| (size.width.max(width), size.height.max(height)));
    let size = format!("{}:{}", width.min(4096) & !1, height.min(4096) & !1);
    let filter = format!("scale={size}:force_original_aspect_ratio=decrease,pad={size}:-1:-1,fps=25");
    let encoder = "-c:v libvpx -b:v 2M -crf 10 -deadline realtime -pix_fmt yuv420p video.webm";
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg
        .args("-loglevel error -f concat -protocol_whitelist file -i list -vf".split(' '))
        .arg(filter)
        .args(encoder.split(' '));
    let ended = ffmpeg.current_dir(&folder).stdin(Stdio::null()).output().map_err(|error| {
        Error::new(
            Reason::Unsupported,
            format!("a video needs ffmpeg on the service's PATH, and it did not start: {error}"),
        )
    })?;
    if !ended.status.success() {
        let said = String::from_utf8_lossy(&ended.stderr);
        return Err(Error::new(Reason::Unavailable, format!("ffmpeg failed: {}", clip(said.trim(), 500))).into());
    }
    Ok(io::copy(&mut fs::File::open(folder.path().join("video.webm"))?, out).map(drop)?)
}
