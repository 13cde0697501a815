//! A transcript that was written on Windows, as read from WSL.

use std::path::{Path, PathBuf};

use crate::action::{Action, Call, Intent, Step};

/// Turns the step's Windows paths into the paths that WSL has for the same files.
pub fn translate(step: &mut Step) {
    let Some(cwd) = absolute(&step.cwd) else { return };
    step.cwd = cwd;
    for action in &mut step.actions {
        match action {
            Action::After(Call { intent: Intent::Edit(edits), .. }, _) => {
                edits.iter_mut().for_each(|edit| edit.path = any(&edit.path));
            }
            Action::Viewed(_, files) => files.iter_mut().for_each(|file| *file = any(file)),
            _ => {}
        }
    }
}

fn any(path: &Path) -> PathBuf {
    absolute(path).unwrap_or_else(|| path.to_string_lossy().replace('\\', "/").into())
}

/// `None` unless it starts with a drive or a server.
fn absolute(path: &Path) -> Option<PathBuf> {
    let path = path.to_str().filter(|path| !path.starts_with('/'))?;
    let path = path.strip_prefix(r"\\?\").unwrap_or(path).replace('\\', "/");
    if let [drive, b':', b'/', ..] = path.as_bytes() {
        let drive = char::from(*drive).to_ascii_lowercase();
        return Some(format!("/mnt/{drive}{}", path[2..].trim_end_matches('/')).into());
    }
    let (server, share) = path.strip_prefix("//")?.split_once('/')?;
    Some(match server.to_lowercase().as_str() {
        // The share is the name of the distribution.
        "wsl$" | "wsl.localhost" => {
            Path::new("/").join(share.split_once('/').map_or("", |it| it.1))
        }
        _ => path.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_file_gives_one_path() {
        for (windows, wsl) in [
            (r"D:\app\a.rs", "/mnt/d/app/a.rs"),
            ("d:/app/a.rs", "/mnt/d/app/a.rs"),
            (r"\\?\D:\app\a.rs", "/mnt/d/app/a.rs"),
            (r"\\wsl.localhost\Ubuntu\home\a.rs", "/home/a.rs"),
            (r"src\a.rs", "src/a.rs"),
        ] {
            assert_eq!(any(Path::new(windows)), Path::new(wsl));
        }
        assert_eq!(absolute(Path::new(r"/home/back\slash")), None);
    }
}
