//! Which attempts of a test are recorded, and which keep their traces.

use touchline_proto::v1::{Attempt, Retention, Verdict};

pub fn records(policy: Retention, attempt_number: u32) -> bool {
    match policy {
        Retention::Off => false,
        Retention::RetainOnFirstFailure => attempt_number == 0,
        Retention::OnFirstRetry => attempt_number == 1,
        Retention::OnAllRetries => attempt_number > 0,
        _ => true,
    }
}

fn went_well(attempt: &Attempt) -> bool {
    matches!(attempt.verdict(), Verdict::Passed | Verdict::Skipped)
}

pub fn keeps(policy: Retention, attempt: &Attempt) -> bool {
    records(policy, attempt.number)
        && match policy {
            Retention::Unspecified | Retention::RetainOnFailure | Retention::RetainOnFirstFailure => {
                !went_well(attempt)
            }
            Retention::RetainOnFailureAndRetries => !went_well(attempt) || attempt.number > 0,
            _ => true,
        }
}

/// Whether the attempt makes the traces of the test's earlier ones unwanted.
pub fn discards_earlier(policy: Retention, attempt: &Attempt) -> bool {
    matches!(policy, Retention::Unspecified | Retention::RetainOnFailure) && attempt.number > 0 && went_well(attempt)
}
