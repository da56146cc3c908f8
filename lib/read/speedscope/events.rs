//! Turns the openings and closings of frames into stacks with durations.

use crate::io::{Error, Result};
use crate::read::json::{DEEPEST, Json, SORT_BUDGET, StackId, StackTree, too_deep};
use crate::tally::Sorter;

/// The events of one profile. Times are in billionths of its unit.
pub(super) struct FrameEvents {
    sorter: Sorter,
    earliest: Option<i128>,
}

#[derive(Clone, Copy)]
struct FrameEvent {
    at: i128,
    offset: u64,
    frame: u32,
    opens: bool,
}

/// The frames that are open, outermost first.
#[derive(Default)]
struct OpenFrames {
    openings: Vec<FrameEvent>,
    /// The stack that ends in each of them, as far as it is what it was before this instant.
    stacks: Vec<StackId>,
}

#[inline]
pub(super) fn frame_index(json: &mut Json) -> Result<u32> {
    let offset = json.offset();
    json.integer()?
        .try_into()
        .map_err(|_| Error::damaged(offset, "a frame is not in shared.frames"))
}

impl FrameEvents {
    pub fn new() -> FrameEvents {
        FrameEvents { sorter: Sorter::new(SORT_BUDGET), earliest: None }
    }

    pub fn earliest(&self) -> Option<i128> {
        self.earliest
    }

    pub fn read_one(&mut self, json: &mut Json) -> Result<()> {
        let (offset, mut at, mut frame, mut opens) = (json.offset(), None, None, None);
        json.each_field(|json, key| match key {
            b"at" => json.billionths().map(|time| at = Some(time)),
            b"frame" => frame_index(json).map(|index| frame = Some(index)),
            b"type" => {
                json.string().map(|kind| opens = matches!(kind, b"O" | b"C").then(|| kind == b"O"))
            }
            _ => json.skip(),
        })?;
        let (Some(at), Some(frame), Some(opens)) = (at, frame, opens) else {
            return Err(Error::damaged(offset, "an event lacks its time, frame or type"));
        };
        self.earliest = Some(self.earliest.map_or(at, |earliest| earliest.min(at)));
        self.sorter
            .push(sort_key(at), FrameEvent { at, offset, frame, opens }.encode().as_flattened())
    }

    /// Calls `visit` with an offset, a stack and a duration for each stretch between two events.
    pub fn play(
        self,
        tree: &mut StackTree,
        mut visit: impl FnMut(u64, StackId, i128) -> Result<()>,
    ) -> Result<()> {
        let (mut open, mut now) = (OpenFrames::default(), self.earliest.unwrap_or(0));
        self.sorter.finish(|_, record| {
            let Some(event) = FrameEvent::decode(record) else { return Ok(()) };
            if event.at > now {
                let offset = open.openings.last().unwrap_or(&event).offset;
                visit(offset, open.stack(now, tree)?, event.at - now)?;
                now = event.at;
            }
            if event.opens { open.open(event) } else { open.close(event) }
        })?;
        let unclosed = |it: &FrameEvent| Err(Error::damaged(it.offset, "a frame is never closed"));
        open.openings.last().map_or(Ok(()), unclosed)
    }
}

/// Sorts as the time does, to the 53 bits that speedscope itself keeps of it.
fn sort_key(at: i128) -> u64 {
    let bits = (at as f64).to_bits();
    if at < 0 { !bits } else { bits | 1 << 63 }
}

impl FrameEvent {
    fn encode(self) -> [[u8; 8]; 4] {
        let frame = u64::from(self.frame) << 1 | u64::from(self.opens);
        [(self.at >> 64) as u64, self.at as u64, self.offset, frame].map(u64::to_le_bytes)
    }

    fn decode(record: &[u8]) -> Option<FrameEvent> {
        let [high, low, offset, frame] =
            record.as_chunks().0.first_chunk()?.map(u64::from_le_bytes);
        let at = i128::from(high as i64) << 64 | i128::from(low);
        Some(FrameEvent { at, offset, frame: (frame >> 1) as u32, opens: frame & 1 == 1 })
    }
}

impl OpenFrames {
    fn open(&mut self, event: FrameEvent) -> Result<()> {
        if self.openings.len() == DEEPEST {
            return Err(too_deep(event.offset));
        }
        self.openings.push(event);
        Ok(())
    }

    fn close(&mut self, event: FrameEvent) -> Result<()> {
        let Some(depth) = self.openings.iter().rposition(|it| it.frame == event.frame) else {
            return Err(Error::damaged(event.offset, "a frame is closed that is not open"));
        };
        self.openings.remove(depth);
        self.stacks.truncate(depth);
        Ok(())
    }

    /// The stack that runs from `now` on.
    fn stack(&mut self, now: i128, tree: &mut StackTree) -> Result<StackId> {
        // The events of one instant may close a frame before those that it called, but they all
        // have to close.
        if let Some(callee) = self.openings.get(self.stacks.len()).filter(|it| it.at < now) {
            return Err(Error::damaged(callee.offset, "a frame stays open after its caller"));
        }
        let mut stack = self.stacks.last().copied().unwrap_or(StackId::EMPTY);
        for opening in &self.openings[self.stacks.len()..] {
            stack = tree.call(stack, opening.frame, opening.offset)?;
            self.stacks.push(stack);
        }
        Ok(stack)
    }
}
