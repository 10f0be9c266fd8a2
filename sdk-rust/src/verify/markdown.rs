//! A report for a person or an agent.

use touchline_proto::v1::VerificationReport;

use super::seconds;

/// A code span on one line, in which a page's text stays text.
fn code(text: &str) -> String {
    let text = text.split(char::is_control).map(str::trim).collect::<Vec<_>>().join(" ");
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn verdict(passed: bool) -> &'static str {
    if passed { "PASS" } else { "FAIL" }
}

pub(super) fn write(report: &VerificationReport) -> String {
    let mut lines = vec![format!("# {}: {}", verdict(report.passed), report.summary)];
    for check in &report.checks {
        let browser = if check.backend.is_empty() { String::new() } else { format!("{}, ", check.backend) };
        lines.push(format!(
            "\n## {} {} on {} ({browser}{:.1} s)",
            verdict(check.passed),
            code(&check.url),
            check.platform,
            seconds(check)
        ));
        lines.extend((!check.error.is_empty()).then(|| format!("- {}", code(&check.error))));
        // Among several checks, only what failed is worth its lines.
        for result in check.assertions.iter().filter(|result| !result.passed || report.checks.len() == 1) {
            let cause = if result.passed { String::new() } else { format!(": {}", code(&result.error)) };
            lines.push(format!("- {} {}{cause}", verdict(result.passed), code(&result.expression)));
        }
        lines.extend(check.remarks.iter().map(|remark| format!("- Note: {}", code(remark))));
    }
    lines.extend((!report.folder.is_empty()).then(|| format!("\nReport: {}", code(&report.folder))));
    lines.join("\n") + "\n"
}
