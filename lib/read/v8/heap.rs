//! Reads a `.heapprofile`, which has the bytes that each stack had allocated and not yet freed.
//!
//! ```text
//! {"head":{"callFrame":{...},"selfSize":0,"id":1,"children":[...]},
//!  "samples":[{"size":524288,"nodeId":7,"ordinal":2}]}
//! ```
//!
//! Older files have no `samples`, so sizes are taken from the tree and only counts from there.

use foldhash::HashMap;

use super::functions::ScriptFunctions;
use super::nodes::CallNodes;
use crate::format::{Format, Sink};
use crate::io::{Error, Result};
use crate::read::json::{FirstDamage, Json, JsonReader, StackCursor, StackTree};
use crate::read::room::Room;
use crate::record::{Sample, TextBuf, Unit};

pub const HEAP_PROFILES: JsonReader = JsonReader { format: Format::HEAPPROFILE, read };

fn read(json: &mut Json, sink: Sink<'_>) -> Result<()> {
    let (mut nodes, mut functions) = (CallNodes::default(), ScriptFunctions::default());
    let room = functions.room.clone();
    let (mut counts, mut damage) = (HashMap::default(), FirstDamage::new(&room));
    let parsed = json.each_field(|json, key| match key {
        b"head" => nodes.read_tree(json, &mut functions),
        b"samples" => count_samples(json, &room).map(|all| counts = all),
        _ => json.skip(),
    });
    damage.note(parsed.and_then(|()| json.end()))?;
    if nodes.is_empty() {
        damage.into_result()?;
        return Err(Error::unrecognised("this is not a V8 heap profile: it has no head"));
    }
    let mut tree = StackTree::new(&room);
    let stacks = nodes.stacks(&functions, &mut tree, &mut damage)?;
    let frames = functions.frames()?;
    let mut cursor = StackCursor::new(&frames);
    let mut sample = Sample { event: TextBuf::new("heap"), ..Sample::default() };
    Unit::Bytes.push_tag(&mut sample.tags);
    for node in stacks.in_order {
        let (Some(stack), 1..) = (node.stack, node.weight) else { continue };
        sample.value = node.weight as i64;
        sample.count = node.id.and_then(|id| counts.get(&id).copied());
        cursor.move_to(&tree, stack, &mut sample.stack)?;
        sink(&sample)?;
    }
    damage.into_result()
}

/// The number of sampled allocations for each node's id.
fn count_samples(json: &mut Json, room: &Room) -> Result<HashMap<i64, u64>> {
    let mut counts = HashMap::default();
    json.each_item(|json| {
        json.each_field(|json, key| match key {
            b"nodeId" => {
                let count: &mut u64 = counts.entry(json.integer()?).or_default();
                *count += 1;
                if *count == 1 { room.add::<(i64, u64)>(0) } else { Ok(()) }
            }
            _ => json.skip(),
        })
    })?;
    Ok(counts)
}
