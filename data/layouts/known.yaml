# The layouts that are read with no options. Case, spaces and punctuation in a name do not matter, a dot leads into a
# nested field, and the earlier of two names wins.

names:
  id: [id, question_id, problem_id, qid, uid, 编号, 編號, 题号, 題號, 序号, 序號, "no", "#"]
  error_types: [error_types, error_type, errors, labels, label, 错误类型, 錯誤類型, 标签, 標籤]
  correction: [correction, corrections, corrected, corrected_question, corrected_problem, 修正, 更正, 订正, 訂正]

  question:
    [question, problem, questions, problems, question_text, problem_text, problem_statement, original_text,
     word_problem, word_problems, math_problem, stem, sQuestion,
     题目, 題目, 问题, 問題, 题干, 題幹, 试题, 試題, 应用题, 應用題, 题目内容, 題目內容]
  # Failing those, a list of chat turns; failing that, one of the vague names.
  chat: [messages, conversations, conversation, chat, dialog, dialogue, contents]
  vague: [text, prompt, input, query, instruction, inputs, 文本, 内容, 內容, content]
  # Joined to the question: before it, and after it.
  context:
    [passage, passages, context, contexts, paragraph, paragraphs, article, scenario, stimulus, body, story, background,
     premise, premises, pre_text, table, post_text, 材料, 阅读材料, 短文, 段落]
  options: [options, choices, answer_choices, answer_options, candidates, mc_options, 选项, 選項]

  # The key is taken from the first of these four lists that has one for the row.
  answer:
    [platinum_target, answer_number, answer, final_answer, answer_key, correct_answer, answers, ans, expected_answer,
     gold_answer, reference_answer, ground_truth_answer, gt_answer, final_ans, short_answer, numeric_answer,
     output_answer, answer_value, answer.text, answers.text, 答案, 参考答案, 參考答案, 标准答案, 標準答案, 正确答案, 正確答案]
  key:
    [ground_truth, reward_model.ground_truth, golden, lSolutions, correct_option, correct_choice, answer_index,
     answer_idx]
  # These may also head flags, ids or verdicts, so their cells must look like keys.
  vague_key: [gold, gt, target, targets, ideal, correct, result, final_result, exe_ans, expected, key]
  solution:
    [solution, solutions, generated_solution, worked_solution, output, response, completion, chosen, rationale,
     explanation, 解答, 解析, message_2]
  # Beside options, these hold the key if they name one.
  choice: [label, labels]
  # Models' replies, which test the key and are never taken for it.
  responses: [generations, responses, rollouts, completions, model_responses]

# Sets that the names above would not settle. The first with all the columns under `has` is used. `question` lists the
# parts in order, `answer` the places of the key, and `trim` is a pattern to cut from it. `first_index` is the
# number by which a key names the first option.
sets:
  - name: the output of wellposed
    has: [question, status, error_types, findings, worth_a_look]
    question: [question]
    answer: [input_answer, answer]
    ignore: [answer, answer_unit, key_status, fixed_question]
  - name: Alpaca
    has: [instruction, input]
    question: [instruction, input]
  - name: ASDiv
    has: [body, question, formula]
    question: [body, question]
    trim: '\s*\([^\W\d][^()]*\)' # 68 (books)
  - name: SVAMP
    has: [body, question]
    question: [body, question]
    trim: &float '\.0(?!\d)'
    ignore: [question_concat]
  - name: MAWPS, DRAW and ALG514
    has: [sQuestion, lSolutions]
    id: [iIndex]
    trim: *float
  - name: GSM-Hard
    has: [input, target]
    trim: *float
  - name: TabMWP
    has: [question, table, table_title]
    question: [table_title, table, question]
    ignore: [table_for_pd]
  - name: GSM-IC
    has: [original_question, new_question]
    question: [new_question]
  - name: MSVAMP
    has: [query, m_query]
    question: [m_query]
  - name: CAMEL
    has: [message_1, message_2]
    question: [message_1]
  - name: Dolphin
    has: [text, ans, ans_simple]
    answer: [ans_simple]
  - name: MMLU and ScienceQA
    has: [question, subject, choices, answer]
    first_index: 0
  - name: MMLU-Pro
    has: [question, options, answer_index]
    first_index: 0
  - name: AGIEval on the Hub
    has: [query, choices, gold]
    first_index: 0

# Who speaks in a chat, and the fields of a turn.
chat:
  speaker: [role, from, speaker, author]
  text: [content, value, text, parts]
  asks: [user, human, prompter]
  replies: [assistant, gpt, model, bot, chatgpt, ai]

# Where an object among the responses has its text.
response:
  [text, content, response, generation, completion, output, solution, message, messages, conversations, choices, value,
   answer]

# Patterns for the names of columns that are worth a notice if they go unused, and for endings that rule one out.
hints:
  key: 'answer|^ans|ans$|solution|truth|^gold|^target|target$|^correct$|^result|key$|^label$|答案|解答'
  question: 'question|problem|passage|paragraph|context|^body|story|table|option|choice|^stem|image|figure|diagram|picture|题|題|选项|图'
  neither: '(ids?|idx|index|no|num|type|kind|level|source|count|length|format|valid|unit|able|date|型|号|號)(?<!table)$'
