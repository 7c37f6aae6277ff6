//! Fake programs. Each is a script that hands its invocation to a closure in the test's process.

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    thread,
};

const RELAY: &str = r#"
input=$(cat)
exec 3<>/dev/tcp/127.0.0.1/$port
printf '%s\0' "$PWD" "$input" "$(env)" "$#" "$@" >&3
read -r code <&3; read -r complaint <&3
cat <&3; echo "$complaint" >&2; exit "$code"
"#;

#[derive(Debug, Clone)]
pub struct Invocation {
    pub cwd: PathBuf,
    pub stdin: String,
    pub env: HashMap<String, String>,
    pub args: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Exit {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Exit {
    pub fn ok(stdout: impl ToString) -> Self {
        Self {
            stdout: stdout.to_string(),
            ..Self::default()
        }
    }

    pub fn failure(code: i32, stderr: &str) -> Self {
        Self {
            code,
            stderr: stderr.to_owned(),
            ..Self::default()
        }
    }
}

pub fn install(path: &Path, answer: impl Fn(Invocation) -> Exit + Send + Sync + 'static) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    script(
        path,
        &format!("port={}{RELAY}", listener.local_addr().unwrap().port()),
    );
    let answer = Arc::new(answer);
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = Arc::clone(&answer);
            thread::spawn(move || {
                let Exit {
                    code,
                    stdout,
                    stderr,
                } = answer(receive(&stream)?);
                write!(stream, "{code}\n{stderr}\n{stdout}").ok()
            });
        }
    });
}

pub fn script(path: &Path, body: &str) {
    let source = path.with_extension("source");
    fs::write(
        &source,
        format!("#!{}\n{body}", which::which("bash").unwrap().display()),
    )
    .unwrap();
    // Copied by another process: a file that we hold open while another test forks cannot be run.
    assert!(
        Command::new("cp")
            .arg(&source)
            .arg(path)
            .status()
            .unwrap()
            .success()
    );
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn receive(stream: &TcpStream) -> Option<Invocation> {
    let mut fields = BufReader::new(stream)
        .split(0)
        .map_while(Result::ok)
        .map(|field| String::from_utf8_lossy(&field).into_owned());
    let (cwd, stdin, env, count) = (
        fields.next()?,
        fields.next()?,
        fields.next()?,
        fields.next()?.parse().ok()?,
    );
    let env = env
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    Some(Invocation {
        cwd: cwd.into(),
        stdin,
        env: env.collect(),
        args: fields.take(count).collect(),
    })
}
