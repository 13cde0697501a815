//! The `skill-audit` binary.

fn main() -> std::process::ExitCode {
    skill_audit::main()
}
