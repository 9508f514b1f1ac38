//! When sampling is on: by the clock, and at another program's commands.

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use tachy_format::Header;
use tachy_kernel::{Control, Declined, Order, Session, Subject};

use crate::intake::Intake;
use crate::{Error, News, Settings};

/// Time for a fork that was under way during a switch to finish.
const SWITCH_AGAIN_AFTER: Duration = Duration::from_millis(10);

pub(crate) struct Schedule<'a> {
    settings: &'a Settings,
    /// The file's, for listing its events.
    header: Header,
    control: Option<Control>,
    /// When sampling is still to be switched, and whether on.
    switches: VecDeque<(Instant, bool)>,
    again: Option<Instant>,
    /// Since when any event has been on, and for how long before that.
    on_since: Option<Instant>,
    duration: Duration,
    pub is_over: bool,
    pub wants_snapshot: bool,
}

impl<'a> Schedule<'a> {
    pub fn new(settings: &'a Settings, header: Header) -> Self {
        let (now, times) = (Instant::now(), [&settings.delay].into_iter().chain(&settings.switch_times));
        let switches = times.filter_map(|time| now.checked_add(*time)).zip([true, false].into_iter().cycle()).collect();
        let (control, (again, on_since, duration, is_over, wants_snapshot)) =
            (settings.control.clone(), Default::default());
        Self { settings, header, control, switches, again, on_since, duration, is_over, wants_snapshot }
    }

    /// What becomes readable when a command arrives.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.control.as_ref()?.descriptor()
    }

    /// How long until something is due.
    pub fn time_left(&self) -> Option<Duration> {
        let next = self.switches.front().map(|(time, _)| *time).into_iter().chain(self.again).min()?;
        Some(next.saturating_duration_since(Instant::now()))
    }

    /// How long sampling has been on.
    pub fn duration(&self) -> Duration {
        self.duration + self.on_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Does what is due by the clock.
    pub fn keep_time(&mut self, session: &mut Session<'_>, intake: &mut Intake) -> Result<(), Error> {
        let now = Instant::now();
        if self.again.take_if(|time| *time <= now).is_some() {
            session.switch_again()?;
        }
        while let Some((_, on)) = self.switches.pop_front_if(|(time, _)| *time <= now) {
            let is_prompt = on && self.settings.delay.is_zero() && self.duration.is_zero() && self.on_since.is_none();
            // A command's events start at its exec, and none of its threads can be blocked already.
            if is_prompt && self.settings.target.subject == Subject::Command {
                intake.switch(true, &[]);
                self.on_since = Some(now);
            } else if self.settings.is_switched() {
                self.switch(None, on, session, intake)?;
                (!is_prompt).then(|| self.tell(News::Switched(None, on)));
            } else {
                intake.switch(true, session.tasks());
                session.start()?;
                self.on_since = Some(now);
            }
            self.is_over = !on && self.switches.is_empty();
        }
        Ok(())
    }

    /// Carries out the commands that have arrived.
    pub fn obey(&mut self, session: &mut Session<'_>, intake: &mut Intake) -> Result<(), Error> {
        for order in self.control.as_mut().map(Control::take).transpose()?.into_iter().flatten() {
            match order {
                Order::Switch { on, event } if self.switch(event.as_deref(), on, session, intake)? => {
                    self.tell(News::Switched(event.as_deref(), on));
                }
                Order::Switch { event, .. } => self.decline(&Declined::NoEvent(event.unwrap_or_default())),
                Order::List(listing) => self.tell(News::List(&self.header, listing)),
                Order::Snapshot if self.settings.switching.as_ref().is_some_and(|it| it.on_request) => {
                    self.wants_snapshot = true;
                }
                Order::Snapshot => self.decline(&Declined::NoSnapshot),
                Order::Stop => self.is_over = true,
                Order::Ping => {}
                Order::Unknown(text) => self.decline(&Declined::Unknown(text)),
            }
            self.control.iter().for_each(Control::acknowledge);
        }
        Ok(())
    }

    /// Returns whether there is such an event.
    fn switch(
        &mut self,
        event: Option<&str>,
        on: bool,
        session: &mut Session<'_>,
        intake: &mut Intake,
    ) -> Result<bool, Error> {
        // Waits are watched only with all events.
        if event.is_none() {
            intake.switch(on, session.tasks());
        }
        let (is_found, now) = (session.switch(event, on)?, Instant::now());
        (self.duration, self.on_since) = (self.duration(), session.is_any_on().then_some(now));
        self.again = Some(now + SWITCH_AGAIN_AFTER);
        Ok(is_found)
    }

    fn decline(&self, reason: &Declined) {
        self.tell(News::Declined(reason));
    }

    /// Call once any command runs.
    pub fn announce(&self) {
        if self.settings.is_switched() && self.on_since.is_none() {
            self.tell(News::Switched(None, false));
        }
        self.tell(News::Started);
    }

    fn tell(&self, news: News<'_>) {
        self.settings.on_news.inspect(|hear| hear(news));
    }
}
