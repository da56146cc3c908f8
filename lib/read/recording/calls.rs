//! Finds the addresses of a sample's stack: in its chain, and by unwinding.

use super::chain;
use super::dso::{AddressRole, Context};
use super::event::{Mode, RawSample};
use super::finder::Finder;
use super::path::{Call, CallKind};
use super::unwind::{Endings, add_leaf_caller, unwind};

/// Fills in `calls`, leaf first, but for the `known` outermost ones. Returns false if there is a
/// copy of the stack that cannot be unwound on this kind of machine.
#[inline]
pub fn find_calls(
    taken: &RawSample<'_>,
    known: usize,
    finder: &mut Finder<'_>,
    context: &mut Context<'_>,
    calls: &mut Vec<Call>,
    endings: &mut Endings,
) -> bool {
    calls.clear();
    let kind = CallKind::in_chain(taken);
    let (mut mode, mut rest) = (taken.mode, &taken.chain[..taken.chain.len() - known]);
    loop {
        let addresses = rest.iter().copied().map(u64::from_le_bytes);
        let marker = addresses
            .clone()
            .enumerate()
            .find_map(|(index, entry)| Some((index, Mode::of_marker(entry)?)));
        let (first, len) = (calls.len(), marker.map_or(rest.len(), |(index, _)| index));
        let call = |address| Call { address, mode, role: AddressRole::Return, kind };
        calls.extend(addresses.take(len).map(call));
        if let Some(leaf) = calls.get_mut(first) {
            leaf.role = AddressRole::Running;
        }
        let Some((_, next)) = marker else { break };
        (mode, rest) = (next, &rest[len + 1..]);
    }
    if let Some(leaf) = calls.first_mut().filter(|_| !taken.raw.is_empty())
        && leaf.mode == Mode::User
        && chain::has_probed_caller(*leaf, finder, context)
    {
        leaf.kind = CallKind::Exact;
    }
    let mut is_decoded = true;
    if let Some(user) = &taken.user {
        if calls.last().is_some_and(|call| call.mode == Mode::User) {
            add_leaf_caller(user, finder, context, calls);
        } else if user.stack.is_some() {
            is_decoded = unwind(user, finder, context, calls, endings).is_some();
        }
    }
    if calls.is_empty() {
        let (mode, role, kind) = (taken.mode, AddressRole::Running, CallKind::Exact);
        calls.extend(taken.ip.map(|address| Call { address, mode, role, kind }));
    }
    is_decoded
}
