//! Reads the openings and closings of frames in an evented profile.

use crate::io::{Error, Result};
use crate::read::json::{FirstDamage, Json, Mismatch, Span, Spans, StrayClosing};

#[inline]
pub(super) fn frame_index(json: &mut Json) -> Result<u32> {
    let offset = json.offset();
    json.integer()?
        .try_into()
        .map_err(|_| Error::damaged(offset, "a frame is not in shared.frames"))
}

pub(super) fn read_one(json: &mut Json, spans: &mut Spans) -> Result<()> {
    let (offset, mut at, mut frame, mut opens) = (json.offset(), None, None, None);
    json.each_field(|json, key| match key {
        b"at" => json.billionths().map(|time| at = Some(time)),
        b"frame" => frame_index(json).map(|index| frame = Some(index)),
        b"type" => {
            json.string().map(|kind| opens = matches!(kind, b"O" | b"C").then(|| kind == b"O"))
        }
        _ => json.skip(),
    })?;
    let (Some(start), Some(frame), Some(opens)) = (at, frame, opens) else {
        return Err(Error::damaged(offset, "an event lacks its time, frame or type"));
    };
    let span = Span { start, frame, offset, ..Span::default() };
    if opens { spans.open(span) } else { spans.close(span) }
}

/// The format asks for properly nested pairs, so anything else is damage.
pub(super) fn pair(spans: &mut Spans, damage: &mut FirstDamage) -> Result<()> {
    spans.pair(StrayClosing::EndsAll, |mismatch, offset| {
        let what = match mismatch {
            Mismatch::NotOpen => "a frame is closed that is not open",
            Mismatch::NeverClosed => "a frame is never closed",
            Mismatch::OutlivesCaller => "a frame stays open after its caller",
        };
        damage.add(|| Error::damaged(offset, what));
    })
}
