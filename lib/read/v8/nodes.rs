//! The tree of a profile, in any of the three ways that it is written.
//!
//! ```text
//! {"id":2,"callFrame":{...},"children":[3,4]}       a CPU profile
//! {"id":3,"callFrame":{...},"parent":2}             a trace
//! {"id":2,"callFrame":{...},"children":[{...}]}     a heap profile, and the old CPU profile
//! ```

use foldhash::{HashMap, HashSet};

use super::functions::{CallFrame, ScriptFunctions};
use super::lines::LineTicks;
use super::writer::Sampled;
use crate::io::{Error, Result};
use crate::read::json::{DEEPEST, FirstDamage, Json, Spooled, StackId, StackTree, too_deep};
use crate::read::room::Room;

/// The nodes of one profile, as they were read.
#[derive(Default)]
pub(super) struct CallNodes(Vec<CallNode>);

#[derive(Default)]
struct CallNode {
    offset: u64,
    id: Option<i64>,
    /// `hitCount` or `selfSize`.
    weight: u64,
    /// `None` if the file ends before it says.
    function: Option<u32>,
    parent: Option<Parent>,
    children: Box<[i64]>,
    lines: Option<Box<LineTicks>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Parent {
    Id(i64),
    /// It is written around this node, and is so many nodes before it in the list.
    Around(usize),
    /// Its place in a list that is complete.
    Index(usize),
}

/// A node whose closing brace has not come yet.
#[derive(Default)]
struct OpenNode {
    index: usize,
    /// The fields of the old form, once one has come.
    old_frame: Option<CallFrame>,
    is_in_children: bool,
    /// The ids of its children so far.
    children: Vec<i64>,
}

/// How far the stack of a node has been worked out.
#[derive(Clone, Copy)]
enum Resolution {
    NotStarted,
    Started,
    /// `None` if the node or one of its callers is missing.
    Done(Option<StackId>),
}

/// The nodes of a profile, as samples need them.
#[derive(Default)]
pub(super) struct NodeStacks {
    pub in_order: Vec<NodeStack>,
    /// The places of those whose stacks are known.
    by_id: HashMap<i64, u32>,
    /// The stack for samples whose node is missing, where that is not damage.
    pub fallback: Option<StackId>,
}

pub(super) struct NodeStack {
    pub id: Option<i64>,
    /// `hitCount` or `selfSize`.
    pub weight: u64,
    pub stack: Option<StackId>,
    pub is_idle: bool,
    pub lines: Option<Box<LineTicks>>,
}

impl CallNodes {
    fn iter(&self) -> impl Iterator<Item = &CallNode> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a node that was read in some other way.
    pub fn push(
        &mut self,
        offset: u64,
        id: i64,
        parent: Option<i64>,
        function: u32,
        room: &Room,
    ) -> Result<()> {
        let (id, parent, function) = (Some(id), parent.map(Parent::Id), Some(function));
        self.add(CallNode { offset, id, parent, function, ..CallNode::default() }, room)
    }

    fn add(&mut self, node: CallNode, room: &Room) -> Result<()> {
        room.add::<CallNode>(size_of::<NodeStack>())?;
        self.0.push(node);
        Ok(())
    }

    pub fn append(&mut self, mut other: CallNodes) {
        self.0.append(&mut other.0);
    }

    /// Gives every node whose parent is missing a new one, which is a call of `function`. Returns
    /// how many there were.
    pub fn adopt_orphans(&mut self, function: u32) -> u64 {
        let ids: HashSet<i64> = self.iter().filter_map(|node| node.id).collect();
        let (adopter, mut orphans) = (self.0.len(), 0);
        for node in &mut self.0 {
            if matches!(node.parent, Some(Parent::Id(id)) if !ids.contains(&id)) {
                node.parent = Some(Parent::Index(adopter));
                orphans += 1;
            }
        }
        self.0.push(CallNode { function: Some(function), ..CallNode::default() });
        orphans
    }

    pub fn read_list(&mut self, json: &mut Json, functions: &mut ScriptFunctions) -> Result<()> {
        let (mut open, mut frame) = (Vec::new(), CallFrame::default());
        json.each_item(|json| self.read_with(json, functions, &mut open, &mut frame))
    }

    pub fn read_tree(&mut self, json: &mut Json, functions: &mut ScriptFunctions) -> Result<()> {
        let mut open = Vec::new();
        let result = self.read_with(json, functions, &mut open, &mut CallFrame::default());
        // If the file ends inside the old form, the callers have been described but not closed.
        for OpenNode { index, old_frame, .. } in open.iter().filter(|it| it.is_in_children) {
            let node = &mut self.0[*index];
            let old_frame = old_frame.as_ref().filter(|it| it.is_named);
            node.function =
                node.function.or(old_frame.map(|it| functions.intern(it)).transpose()?);
        }
        result
    }

    /// Reads a node and those inside it. `open` and `frame` are room to work in.
    fn read_with(
        &mut self,
        json: &mut Json,
        functions: &mut ScriptFunctions,
        open: &mut Vec<OpenNode>,
        frame: &mut CallFrame,
    ) -> Result<()> {
        self.open_node(json, open, &functions.room)?;
        while let Some(innermost) = open.last_mut() {
            let node = &mut self.0[innermost.index];
            if innermost.is_in_children {
                if !json.next_item()? {
                    innermost.is_in_children = false;
                    node.children = std::mem::take(&mut innermost.children).into();
                } else if json.peek()? == b'{' {
                    self.open_node(json, open, &functions.room)?;
                } else {
                    functions.room.take(2 * size_of::<i64>())?;
                    innermost.children.push(json.integer()?);
                }
                continue;
            }
            match json.next_key()?.as_deref() {
                Some(b"id") => node.id = Some(json.integer()?),
                Some(b"parent") => node.parent = Some(Parent::Id(json.integer()?)),
                Some(b"hitCount" | b"selfSize") => node.weight = amount(json)?,
                Some(b"children") => json.open_array().map(|()| innermost.is_in_children = true)?,
                Some(b"positionTicks") => node.lines = LineTicks::read(json, &functions.room)?,
                Some(b"callFrame") => {
                    frame.read(json)?;
                    node.function = Some(functions.intern(frame)?);
                }
                Some(
                    key
                    @ (b"functionName" | b"url" | b"scriptId" | b"lineNumber" | b"columnNumber"),
                ) => {
                    let old_frame = innermost.old_frame.get_or_insert_default();
                    let len = old_frame.text_len();
                    old_frame.read_old_field(json, key)?;
                    // It is held until all of its children have been read.
                    functions.room.take(old_frame.text_len().saturating_sub(len))?;
                }
                Some(_) => json.skip()?,
                None => {
                    if let (None, Some(old_frame)) = (node.function, &innermost.old_frame) {
                        node.function = Some(functions.intern(old_frame)?);
                    }
                    if node.function.is_none() {
                        return Err(Error::damaged(node.offset, "a node has no callFrame"));
                    }
                    open.pop();
                }
            }
        }
        Ok(())
    }

    fn open_node(&mut self, json: &mut Json, open: &mut Vec<OpenNode>, room: &Room) -> Result<()> {
        let (offset, index) = (json.offset(), self.0.len());
        // The root is no frame.
        if open.len() > DEEPEST {
            return Err(too_deep(offset));
        }
        json.open_object()?;
        let parent = open.last().map(|around| Parent::Around(index - around.index));
        self.add(CallNode { offset, parent, ..CallNode::default() }, room)?;
        open.push(OpenNode { index, ..OpenNode::default() });
        Ok(())
    }

    /// Adds the stack of every node to `tree`, in time linear in their number.
    pub fn stacks(
        self,
        functions: &ScriptFunctions,
        tree: &mut StackTree,
        damage: &mut FirstDamage,
    ) -> Result<NodeStacks> {
        // In a part of a file, a node without a parent may merely have lost it.
        let may_lack_nodes = damage.is_found();
        let mut states = vec![Resolution::NotStarted; self.0.len()];
        let parents = self.parents(&mut states, damage);
        let mut path = Vec::new();
        for start in 0..self.0.len() {
            let mut next = Some(start);
            let mut stack = loop {
                let Some(index) = next else { break Some(StackId::EMPTY) };
                match states[index] {
                    Resolution::NotStarted => path.push(index),
                    Resolution::Done(stack) => break stack,
                    Resolution::Started => {
                        damage.add(|| self.fault(index, "a node is among its own callers"));
                        break None;
                    }
                }
                (states[index], next) = (Resolution::Started, parents[index]);
            };
            while let Some(index) = path.pop() {
                let (node, is_top) = (&self.0[index], parents[index].is_none());
                stack = stack.zip(node.function).and_then(|(caller, function)| match is_top {
                    true if functions.is_root(function) => Some(StackId::EMPTY),
                    true if may_lack_nodes => None,
                    _ => tree
                        .call(caller, function, node.offset)
                        .map_err(|err| damage.add(|| err))
                        .ok(),
                });
                states[index] = Resolution::Done(stack);
            }
            functions.room.check()?;
        }
        let finish = |(node, state): (CallNode, Resolution)| NodeStack {
            id: node.id,
            weight: node.weight,
            stack: if let Resolution::Done(stack) = state { stack } else { None },
            is_idle: node.function.is_some_and(|function| functions.is_idle(function)),
            lines: node.lines,
        };
        let in_order: Vec<NodeStack> = self.0.into_iter().zip(states).map(finish).collect();
        let by_id = (0..)
            .zip(&in_order)
            .filter_map(|(place, node)| Some((node.stack.and(node.id)?, place)));
        Ok(NodeStacks { by_id: by_id.collect(), in_order, fallback: None })
    }

    /// The index of each node's parent. A node whose place is in doubt is marked in `states` as
    /// having no stack.
    fn parents(&self, states: &mut [Resolution], damage: &mut FirstDamage) -> Vec<Option<usize>> {
        let mut reject = |index: usize, what: &str| {
            states[index] = Resolution::Done(None);
            damage.add(|| self.fault(index, what));
        };
        let mut indexes = HashMap::default();
        for (index, node) in self.iter().enumerate() {
            if let Some(earlier) = node.id.and_then(|id| indexes.insert(id, index)) {
                [index, earlier].into_iter().for_each(|it| reject(it, "two nodes have one id"));
            }
        }
        let mut parents = vec![None; self.0.len()];
        for (index, node) in self.iter().enumerate() {
            parents[index] = match node.parent {
                None => continue,
                Some(Parent::Around(distance)) => Some(index - distance),
                Some(Parent::Index(index)) => Some(index),
                Some(Parent::Id(id)) => indexes.get(&id).copied(),
            };
            if parents[index].is_none() {
                reject(index, "the parent of a node is missing");
            }
        }
        for (index, node) in self.iter().enumerate() {
            for &child in node.children.iter().filter_map(|id| indexes.get(id)) {
                if parents[child].replace(index).is_some_and(|other| other != index) {
                    reject(child, "a node has two parents");
                }
            }
        }
        parents
    }

    fn fault(&self, index: usize, what: &str) -> Error {
        Error::damaged(self.0[index].offset, what)
    }
}

impl NodeStacks {
    pub fn has(&self, id: i64) -> bool {
        self.by_id.contains_key(&id)
    }

    /// What the next sample of `node` is of. `line` is 0 unless the sample has its own.
    #[inline]
    pub fn sample(
        &mut self,
        node: Spooled,
        line: u32,
        damage: &mut FirstDamage,
    ) -> Option<Sampled> {
        let Some(&place) = self.by_id.get(&(node.value as i64)) else {
            if self.fallback.is_none() {
                let what = format_args!("a sample is of node {}, which is missing", node.value);
                damage.add(|| Error::damaged(node.offset, what));
            }
            return self.fallback.map(|stack| Sampled { stack, line: 0, is_idle: false });
        };
        let node = &mut self.in_order[place as usize];
        let line = match &mut node.lines {
            Some(lines) if line == 0 => lines.next_line(node.weight),
            _ => line,
        };
        Some(Sampled { stack: node.stack?, line, is_idle: node.is_idle })
    }
}

pub(super) fn amount(json: &mut Json) -> Result<u64> {
    let offset = json.offset();
    json.integer()?.try_into().map_err(|_| Error::damaged(offset, "a count or size is negative"))
}
