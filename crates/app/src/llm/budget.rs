//! Caps on requests and cost. A request takes its worst case out of the budget before it is sent, and gives
//! back what it did not use, so no number of threads or processes can overshoot.

use std::fmt;
use std::ops::AddAssign;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use hound_context::config::Config;
use hound_history::store::{self, Allowance, DAY, Store, StoreError};
use hound_model::Usage;
use hound_util::sync::lock;

use super::settings::number;
use super::{Choice, Failure, Reason, SettingsError};
use crate::render::count;

const CONCURRENCY: usize = 4;
const NANO: f64 = 1e9;

/// Whole billionths of a dollar, so that sums are exact.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(i64);

impl Usd {
    pub fn from_dollars(dollars: f64) -> Self {
        Self((dollars * NANO).round() as i64)
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / NANO
    }

    fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "${:.4}", self.dollars())
    }
}

/// Dollars for a million tokens.
#[derive(Debug, Clone, Copy)]
pub struct Price {
    pub prompt_per_mtok: f64,
    pub completion_per_mtok: f64,
}

impl Price {
    pub(super) fn of(self, prompt: u64, completion: u64) -> Usd {
        let millionths = prompt as f64 * self.prompt_per_mtok + completion as f64 * self.completion_per_mtok;
        Usd::from_dollars(millionths / 1e6)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spent {
    /// Requests, retries included.
    pub calls: u64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// What counts against a cap: `known_cost`, and the worst case of each request that reported no usage.
    pub cost: Usd,
    pub known_cost: Usd,
    /// Requests that may be billed, but have no price or reported no usage.
    pub unknown_cost_calls: u64,
}

impl Spent {
    pub fn total_tokens(&self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }

    pub fn tokens(&self) -> Usage {
        Usage {
            prompt_tokens: Some(self.prompt_tokens),
            completion_tokens: Some(self.completion_tokens),
            total_tokens: Some(self.total_tokens()),
        }
    }

    /// In dollars. `None` for want of a price.
    pub fn estimate(&self) -> Option<f64> {
        (self.unknown_cost_calls == 0 || self.cost > Usd(0)).then(|| self.cost.dollars())
    }
}

/// `2 requests, 1840 tokens and $0.0031`
impl fmt::Display for Spent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (calls, tokens) =
            (count(self.calls as usize, "request"), count(self.total_tokens() as usize, "token"));
        match self.estimate() {
            None => write!(formatter, "{calls} and {tokens}"),
            Some(_) if self.cost == self.known_cost => {
                write!(formatter, "{calls}, {tokens} and {}", self.cost)
            }
            Some(_) => write!(formatter, "{calls}, {tokens} and up to {}", self.cost),
        }
    }
}

impl AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
        self.cost = self.cost.plus(other.cost);
        self.known_cost = self.known_cost.plus(other.known_cost);
        self.unknown_cost_calls += other.unknown_cost_calls;
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub calls: Option<u64>,
    pub cost: Option<Usd>,
    /// In a day of UTC, for all who share the store.
    pub daily_calls: Option<u64>,
    pub daily_cost: Option<Usd>,
    /// Requests at once.
    pub concurrency: usize,
}

impl Limits {
    pub fn resolve(choice: &Choice, config: &Config) -> Result<Self, SettingsError> {
        let concurrency = number(config, "MAX_CONCURRENCY", "llm.max_concurrency", 1.0..=64.0)?;
        Ok(Self {
            calls: choice.max_calls,
            cost: choice.max_cost,
            daily_calls: config.number("llm.max_daily_calls").map(|it| it as u64),
            daily_cost: config.number("llm.max_daily_cost_usd").map(Usd::from_dollars),
            concurrency: concurrency.map_or(CONCURRENCY, |concurrency| concurrency as usize),
        })
    }

    fn is_daily(&self) -> bool {
        self.daily_calls.is_some() || self.daily_cost.is_some()
    }
}

type OpenStore = Box<dyn Fn() -> Result<Store, StoreError> + Send + Sync>;

/// For any number of threads and models.
pub struct Budget {
    limits: Limits,
    /// Set when there is a daily cap.
    open_store: Option<OpenStore>,
    ledger: Mutex<Ledger>,
    settled: Condvar,
}

#[derive(Default)]
struct Ledger {
    spent: Spent,
    /// The requests under way, and their worst cases together.
    open: usize,
    held: Usd,
    store: Option<Store>,
}

/// Leave for one request. Dropping it settles the account.
pub(super) struct Permit<'a> {
    budget: &'a Budget,
    worst: Usd,
    day: i64,
    /// The worst case, until the caller knows better.
    pub spent: Spent,
}

impl Budget {
    /// `open_store` opens the store for writing. It is called only under a daily cap.
    pub fn new(
        limits: Limits,
        open_store: Option<impl Fn() -> Result<Store, StoreError> + Send + Sync + 'static>,
    ) -> Result<Self, SettingsError> {
        let open_store: Option<OpenStore> = match (limits.is_daily(), open_store) {
            (false, _) => None,
            (true, open) => Some(Box::new(open.ok_or(SettingsError::NoStore)?)),
        };
        Ok(Self { limits, open_store, ledger: Mutex::default(), settled: Condvar::new() })
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Waits for a free slot, and for open requests to give back what this one lacks.
    pub(super) fn permit(&self, worst: Usd) -> Result<Permit<'_>, Failure> {
        let mut ledger = self.ledger();
        loop {
            if ledger.open < self.limits.concurrency {
                let day = store::now() / DAY;
                match self.reserve(&mut ledger, worst, day) {
                    Ok(()) => {
                        let spent =
                            Spent { calls: 1, cost: worst, unknown_cost_calls: 1, ..Spent::default() };
                        return Ok(Permit { budget: self, worst, day, spent });
                    }
                    Err(failure) if ledger.open == 0 => return Err(failure),
                    Err(_) => {}
                }
            }
            ledger = self.settled.wait(ledger).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn reserve(&self, ledger: &mut Ledger, worst: Usd, day: i64) -> Result<(), Failure> {
        let exhausted = |detail: String| Err(Failure::new(Reason::BudgetExhausted, detail));
        if let Some(cap) = self.limits.calls.filter(|&cap| ledger.spent.calls + ledger.open as u64 >= cap) {
            return exhausted(format!("--max-llm-calls {cap} is reached"));
        }
        let committed = ledger.spent.cost.plus(ledger.held).plus(worst);
        if let Some(cap) = self.limits.cost.filter(|&cap| committed > cap) {
            return exhausted(format!("another request could pass --max-cost-usd {}", cap.dollars()));
        }
        match self.reserve_daily(ledger, worst, day) {
            Ok(true) => {}
            Ok(false) => return exhausted("another request could pass the daily cap".to_owned()),
            Err(error) => return Err(Failure::new(Reason::StateUnavailable, error.to_string())),
        }
        ledger.open += 1;
        ledger.held = ledger.held.plus(worst);
        Ok(())
    }

    fn reserve_daily(&self, ledger: &mut Ledger, worst: Usd, day: i64) -> Result<bool, StoreError> {
        let Some(open) = &self.open_store else { return Ok(true) };
        // A store that fails is dropped, so that a server connects anew.
        let store = ledger.store.take().map_or_else(open, Ok)?;
        let allowance = Allowance {
            calls: self.limits.daily_calls.map_or(i64::MAX, |it| it as i64),
            cost: self.limits.daily_cost.map_or(i64::MAX, |daily_cost| daily_cost.0),
        };
        let granted = store.reserve_spending(day, worst.0, allowance)?;
        ledger.store = Some(store);
        Ok(granted)
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut ledger = self.budget.ledger();
        ledger.open -= 1;
        ledger.held.0 -= self.worst.0;
        ledger.spent += self.spent;
        if let Some(store) = ledger.store.as_ref().filter(|_| self.spent.cost != self.worst) {
            // If this fails, the day keeps the worst case.
            let _ = store.adjust_spending(self.day, self.spent.cost.0 - self.worst.0);
        }
        self.budget.settled.notify_all();
    }
}
