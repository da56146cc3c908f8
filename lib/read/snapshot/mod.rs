//! Reads a pickled snapshot of tasklet timers.
//!
//! ```text
//! TaskletSnapshot  {key: Timer}, with the attributes threadTimes and processTimes
//! Timer            (name, key, own: Resources, cum: Resources, callees, callers)
//! callees          {key: Callee}; callers holds the same objects from the other end
//! Callee           (ncalls, cum: Resources)
//! Resources        (hTime, rTime, kTime, uTime, nCalls, nSwitches, nBlocks, nBytes)
//! ```
//!
//! A snapshot holds a call graph and no stacks, so it cannot become samples. It is read whole,
//! within limits on its size.

mod literal;
mod pickle;

use std::collections::BTreeMap;
use std::io::Read;

use foldhash::HashMap;

use self::pickle::{Class, Pickle, PyValue};
use super::timers::figures::{Figures, Number, figures};
use crate::io::{Error, Input, Result, quote};

const LARGEST: u64 = 64 << 20;

pub struct Snapshot {
    pub timers: Vec<Timer>,
    pub calls: Vec<Call>,
    pub thread_times: Times,
    pub process_times: Times,
}

pub struct Timer {
    pub key: Vec<u8>,
    pub own: Figures,
    pub total: Figures,
}

/// What one timer spent in another. Both are places in [`Snapshot::timers`].
pub struct Call {
    pub caller: usize,
    pub callee: usize,
    pub count: i64,
    pub total: Figures,
}

/// The engine's clocks by name. Those that are durations count units of 100 ns.
pub type Times = BTreeMap<Vec<u8>, i64>;

impl Snapshot {
    pub fn read(mut input: Input) -> Result<Snapshot> {
        let mut bytes = Vec::new();
        (&mut input).take(LARGEST + 1).read_to_end(&mut bytes).map_err(Error::reading)?;
        Snapshot::parse(&bytes).map_err(|err| err.at(input.place()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Snapshot> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if bytes.len() as u64 > LARGEST {
            let message = "this file is over the limit of 64 MiB; read the timer chains instead";
            return Err(Error::unreadable(message));
        }
        let (pickle, top) = Pickle::parse(bytes).map_err(Error::into_unrecognised)?;
        let (Some(attributes), Some(entries)) =
            (pickle.state(top, Class::TaskletSnapshot), pickle.entries(top))
        else {
            return Err(Error::unreadable("this pickle is not a TaskletSnapshot"));
        };
        let mut snapshot = Snapshot {
            timers: Vec::new(),
            calls: Vec::new(),
            thread_times: pickle.times(attributes, "threadTimes")?,
            process_times: pickle.times(attributes, "processTimes")?,
        };
        snapshot.add_timers(&pickle, entries, bytes.len())?;
        Ok(snapshot)
    }

    /// `size` is that of the file. It bounds what shared objects can be made to expand to.
    fn add_timers(&mut self, pickle: &Pickle, entries: &[[PyValue; 2]], size: usize) -> Result<()> {
        let (mut places, mut all_callees, mut key_bytes) = (HashMap::default(), Vec::new(), 0);
        for &[key, timer] in entries {
            let PyValue::String(key) = key else { return Err(malformed("a timer's key")) };
            let [_, _, own, total, callees, _] = pickle.fields(timer, Class::Timer)?;
            let (own, total) = (pickle.resources(own)?, pickle.resources(total)?);
            places.insert(key, self.timers.len());
            all_callees.push(pickle.entries(callees).ok_or_else(|| malformed("a Timer"))?);
            // A key may come twice, as bytes and as unicode, but then it is spelled out twice.
            let key = pickle.strings.key(key).to_vec();
            key_bytes += key.len();
            if key_bytes > 2 * size {
                return Err(malformed("a timer's key"));
            }
            self.timers.push(Timer { key, own, total });
        }
        // No call is stored in fewer bytes than this.
        if all_callees.iter().map(|callees| callees.len()).sum::<usize>() > size / 32 {
            return Err(malformed("the list of callees"));
        }
        for (caller, callees) in all_callees.into_iter().enumerate() {
            for &[key, call] in callees {
                let (PyValue::String(key), [PyValue::Integer(count), total]) =
                    (key, pickle.fields(call, Class::Callee)?)
                else {
                    return Err(malformed("a Callee"));
                };
                let callee = *places.get(&key).ok_or_else(|| {
                    malformed(&format!("the call to {}", quote(pickle.strings.key(key))))
                })?;
                self.calls.push(Call { caller, callee, count, total: pickle.resources(total)? });
            }
        }
        Ok(())
    }
}

impl Pickle {
    fn fields<const N: usize>(&self, value: PyValue, class: Class) -> Result<[PyValue; N]> {
        let fields = self.state(value, class).and_then(|state| self.tuple(state)?.try_into().ok());
        fields.ok_or_else(|| malformed(&format!("a {class:?}")))
    }

    fn resources(&self, value: PyValue) -> Result<Figures> {
        let mut numbers = [Number::Integer(0); 8];
        for (number, field) in numbers.iter_mut().zip(self.fields::<8>(value, Class::Resources)?) {
            *number = match field {
                PyValue::Integer(integer) => Number::Integer(integer),
                PyValue::Float(float) => Number::Float(float),
                _ => return Err(malformed("a figure")),
            };
        }
        figures(numbers)
    }

    /// The attribute `name`, which is empty if the snapshot lacks it.
    fn times(&self, attributes: PyValue, name: &str) -> Result<Times> {
        let is_it =
            |key| matches!(key, PyValue::String(id) if self.strings.key(id) == name.as_bytes());
        let attributes = self.entries(attributes).unwrap_or_default();
        let Some(&[_, times]) = attributes.iter().rfind(|[key, _]| is_it(*key)) else {
            return Ok(Times::new());
        };
        // The engine has seven clocks with short names. Many could share one huge name.
        let clock = |entry: &[PyValue; 2]| {
            let [PyValue::String(key), PyValue::Integer(time)] = *entry else { return None };
            let key = self.strings.key(key);
            (key.len() <= 256).then(|| (key.to_vec(), time))
        };
        let clocks = self.entries(times).filter(|clocks| clocks.len() <= 256);
        clocks.and_then(|clocks| clocks.iter().map(clock).collect()).ok_or_else(|| malformed(name))
    }
}

fn malformed(what: &str) -> Error {
    Error::unreadable(format!("{what} is malformed; is this a tasklet snapshot?"))
}
