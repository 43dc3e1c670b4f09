//! Why a statement is not translated.

use super::emit::matrix;
use super::ptx::Instruction;
use waveport_ir::FindingId;

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub id: FindingId,
    pub message: String,
    pub advice: &'static str,
}

impl Refusal {
    pub fn untranslated(message: String) -> Self {
        Self { id: FindingId::UntranslatedPtx, message, advice: "rewrite this statement in C++" }
    }

    pub fn hidden(message: String) -> Self {
        Self {
            id: FindingId::UntranslatedPtx,
            message,
            advice: "write the asm statement's text out, or rewrite it in C++",
        }
    }

    /// For an instruction that needs hardware which AMD's GPUs do not have.
    pub fn of_hardware(instruction: &Instruction) -> Option<Self> {
        let has = |modifier| instruction.has(modifier);
        let mentions = |names: &[&str]| {
            let registers = instruction.operands.iter().filter_map(|operand| operand.as_name());
            registers.into_iter().any(|register| names.iter().any(|name| register.starts_with(name)))
        };
        let tensor = (
            FindingId::TensorCore,
            "is a tensor-core instruction that has no translation, and no kernel may reach it",
            "use a dense mma.sync or wmma on elements of at least 8 bits",
        );
        let bulk = (
            FindingId::BulkCopy,
            "needs the tensor memory accelerator",
            "copy with ordinary loads and stores",
        );
        let cluster = (
            FindingId::BlockCluster,
            "needs thread block clusters",
            "exchange data between blocks through global memory, in separate launches",
        );
        let barrier = (
            FindingId::PartialBarrier,
            "combines predicates over part of a block",
            "combine them in shared memory, before a bar.sync",
        );
        let (id, cause, advice) = match instruction.opcode.as_str() {
            _ if matrix::is_translated(instruction) => return None,
            "mma" | "wmma" | "wgmma" | "tcgen05" | "ldmatrix" | "stmatrix" | "movmatrix" => tensor,
            "tensormap" => bulk,
            _ if has("bulk") || has("tensormap::generic") => bulk,
            "mapa" | "getctarank" | "clusterlaunchcontrol" => cluster,
            "barrier" if has("cluster") => cluster,
            "st" | "red" if has("async") => cluster,
            _ if has("shared::cluster") || mentions(&["%cluster", "%ncluster", "%is_explicit_cluster"]) => {
                cluster
            }
            "mbarrier" if has("expect_tx") || has("complete_tx") => bulk,
            _ if has("mbarrier_init") => cluster,
            "bar" | "barrier" if has("red") && instruction.operands.len() > 3 => barrier,
            _ => return None,
        };
        Some(Self { id, message: format!("`{}` {cause}", instruction.name()), advice })
    }
}
